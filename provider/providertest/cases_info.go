package providertest

import (
	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

func infoCases() []testCase {
	return []testCase{
		{"Info/Stable", checkInfoStable},
		{"Info/Receipt", checkReceipt},
	}
}

func checkInfoStable(s *sandbox) {
	// Functions cannot be compared, so only their presence is.
	type summary struct {
		Zone                                             changeset.Name
		ZoneID, Credential                               string
		Limits                                           changeset.Cost
		ListRequests                                     int
		ByType, Propagates, Confirms                     bool
		Normalize, CheckSiblings, Cost, NewMeter, Latest bool
	}
	summarize := func(i provider.Info) summary {
		r := i.Rules
		return summary{
			i.Zone, r.ZoneID, r.Credential, r.Sizer.Limits, i.ListRequests, i.ByType, i.Propagates, i.Confirms,
			r.Normalize != nil, r.CheckSiblings != nil, r.Sizer.Cost != nil, r.Sizer.NewMeter != nil, i.Latest != nil,
		}
	}
	s.write(nil, s.a("a", 1))
	if before, after := summarize(s.info), summarize(s.backend.Info()); before != after {
		s.Errorf("Info changed from %+v to %+v", before, after)
	}
}

// checkReceipt does not wait for propagation, which may take minutes.
func checkReceipt(s *sandbox) {
	receipt, err := s.submit(s.diff(nil, holding(s.a("a", 1)), conditional).Groups())
	s.must("Submit", err)
	checkPoll(s, "the receipt", receipt)
	if s.info.Latest != nil {
		checkPoll(s, "the receipt of Info.Latest", s.info.Latest())
	}
}

func checkPoll(s *sandbox, what string, receipt provider.Receipt) {
	if receipt.Poll == nil {
		if s.info.Propagates {
			s.Errorf("Info.Propagates is set, but %s has no Poll", what)
		}
		return
	}
	s.must("Poll", s.paced(func() error {
		_, err := receipt.Poll(s.Context())
		return err
	}))
}
