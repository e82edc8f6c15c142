package route53_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

// submitter returns a function that submits one batch, in which many names are
// alike, and has the server answer with a fault.
func submitter(t testing.TB) (submit func(route53test.Fault) error, keys []changeset.Key) {
	server := route53test.New(&route53test.Options{Unthrottled: true})
	server.CreateZone("example.com", nil)
	backend, err := route53.Open(t.Context(), server.Client(), "example.com", nil)
	require.NoError(t, err)
	plan, err := changeset.Diff(zone, nil, []changeset.RRSet{
		a("h"), text("h", "x"), a("xh"), a("h.x"), a("h.example.com"), a("*"), aliasTo("alias", "gone"),
		must(changeset.New("example.com", changeset.A, 60, "192.0.2.1")), record("c", changeset.CNAME, "lb.example.net"),
		routed(a("w"), "a", route53.Weighted(1)), routed(a("w"), "a, b", route53.Weighted(1)), record("v", changeset.A, "192.0.2.77"),
	}, changeset.Policy{Rules: backend.Info().Rules})
	require.NoError(t, err)
	for _, c := range plan.Changes() {
		keys = append(keys, c.Key())
	}
	return func(f route53test.Fault) error {
		server.Intercept(func(context.Context, route53test.Request) *route53test.Fault { return &f })
		_, err := backend.Submit(context.Background(), provider.SubmitRequest{Batch: plan.Groups()})
		return err
	}, keys
}

func blamed(t *testing.T, err error) (kind error, keys string) { //nolint:revive,staticcheck // the kind is a result, not a failure
	t.Helper()
	e, ok := errors.AsType[*provider.Error](err)
	require.True(t, ok, "%v", err)
	var names []string
	for _, key := range slices.SortedFunc(maps.Keys(e.Keys), changeset.Key.Compare) {
		names = append(names, strings.Replace(key.String(), ".example.com. ", " ", 1))
	}
	return e.Kind, strings.Join(names, "; ")
}

func TestErrorCodes(t *testing.T) {
	submit, _ := submitter(t)
	for _, c := range []struct {
		fault route53test.Fault
		kind  error // nil is an unknown outcome
	}{
		{route53test.Fault{Code: "Throttling"}, provider.ErrThrottled},
		{route53test.Fault{Code: "PriorRequestNotComplete"}, provider.ErrThrottled},
		{route53test.Fault{Status: 429}, provider.ErrThrottled},
		{route53test.Fault{Code: "InvalidChangeBatch"}, provider.ErrRejected},
		{route53test.Fault{Code: "InvalidInput", Message: "Invalid XML ; cvc-complex-type.2.4.a"}, provider.ErrRejected},
		{route53test.Fault{Code: "MalformedInput"}, provider.ErrRejected},
		{route53test.Fault{Code: "NoSuchHealthCheck"}, provider.ErrRejected},
		{route53test.Fault{Code: "NoSuchHostedZone"}, provider.ErrUnusable},
		{route53test.Fault{Code: "InvalidClientTokenId", Status: 403}, provider.ErrUnusable},
		{route53test.Fault{Code: "AccessDenied"}, provider.ErrDenied},
		{route53test.Fault{Code: "AccessDenied", Message: "User: u is not authorized to access this resource"}, provider.ErrDenied},
		{route53test.Fault{Code: "AccessDenied", Message: "The resource hostedzone/Z can only be managed through servicediscovery.amazonaws.com (arn)"}, provider.ErrUnusable},
		{route53test.Fault{Status: 500}, nil},
		{route53test.Fault{Status: 502}, nil},
		{route53test.Fault{Status: 503, Code: "Throttling"}, nil},
		{route53test.Fault{Status: 504}, nil},
		{route53test.Fault{Disconnect: true}, nil},
	} {
		err := submit(c.fault)
		require.Error(t, err)
		var kind error
		if e, ok := errors.AsType[*provider.Error](err); ok {
			kind = e.Kind
		}
		assert.Equal(t, c.kind, kind, "%+v", c.fault)
	}
}

var messages = []struct {
	text string
	kind error
	keys string
}{
	{"Number of records limit of 1000 exceeded.", changeset.ErrTooLarge, ""},
	{"RDATA character limit of 32000 exceeded.", changeset.ErrTooLarge, ""},
	{"Exceeded limit MAX_RRSETS_BY_ZONE for zone: Z1", provider.ErrZoneFull, ""},
	{"Cannot have more than 100 records in a RRSet.", provider.ErrRejected, ""},
	{"Exceeded limit on number of weighted RRSets for w.example.com., type A in this zone.", provider.ErrRejected, `w A "a"; w A "a, b"`},
	{"Tried to create resource record set [name='h.example.com.', type='A'] but it already exists", provider.ErrConflict, "h A"},
	{`Tried to delete resource record set [name='\052.example.com.', type='A'] but it was not found`, provider.ErrConflict, "* A"},
	{"Tried to delete resource record set [name='w.example.com.', type='A', set-identifier='a, b'] but the values provided do not match the current values", provider.ErrConflict, `w A "a, b"`},
	{"The request contains an invalid set of changes for a resource record set 'TXT h.example.com.'", provider.ErrRejected, "h TXT"},
	{"Duplicate Resource Record: '192.0.2.1'", provider.ErrRejected, ""},
	{"RRSet of type CNAME with DNS name c.example.com. is not permitted as it conflicts with other records with the same DNS name in zone example.com.", provider.ErrConflict, "c CNAME"},
	{"RRSet of type TXT with DNS name h.example.com. is not permitted because a conflicting RRSet of type CNAME with the same DNS name already exists in zone example.com.", provider.ErrConflict, "h TXT"},
	{"RRSet of type CNAME with DNS name example.com. is not permitted at apex in zone example.com.", provider.ErrRejected, ""},
	{"RRSet of type CNAME with DNS name c.example.com. is not permitted as it creates a CNAME or alias loop in the zone.", provider.ErrRejected, "c CNAME"},
	{"RRSet with DNS name h.example.com. is not permitted in zone example.com.", provider.ErrRejected, "h A; h TXT"},
	{"A HostedZone must contain at least one NS record for the zone itself.", provider.ErrRejected, ""},
	{"A HostedZone must contain exactly one SOA record.", provider.ErrRejected, ""},
	{"RRSet with DNS name w.example.com., type A, SetIdentifier a cannot be created as a non-weighted set exists with the same name and type.", provider.ErrConflict, `w A "a"`},
	{"RRSet with DNS name w.example.com., type A, SetIdentifier a, b, and Region Name=us-east-1 cannot be created because a non-latency RRSet with the same name and type already exists.", provider.ErrConflict, `w A "a, b"`},
	{"RRSet with DNS name h.example.com., type A cannot be created as other RRSets exist with the same name and type.", provider.ErrConflict, "h A"},
	{"RRSet with DNS name w.example.com. and type A, SetIdentifier a cannot be created as weighted sets must contain the same TTL.", provider.ErrConflict, `w A "a"`},
	{"Tried to create an alias that targets gone.example.com., type A in zone Z1, but that target was not found", provider.ErrRejected, "alias A"},
	{"Tried to create an alias that targets h.example.com., type A in zone Z1, but the alias target name does not lie within the target zone", provider.ErrRejected, ""},
	{"Invalid Resource Record: FATAL problem: ARRDATAIllegalIPv4Address (Value is not a valid IPv4 address) encountered with '192.0.2.77'", provider.ErrRejected, "v A"},
	{`Invalid Resource Record: 'FATAL problem: CharacterStringTooLong (Value is too long) encountered with '"x"''`, provider.ErrRejected, "h TXT"},
	{"Invalid Resource Record: FATAL problem: InvalidCharacterString (Value should be enclosed in quotation marks) encountered with '192.0.2.1'", provider.ErrRejected, ""},
	{"Invalid request: Expected exactly one of [AliasTarget, all of [TTL, and ResourceRecords], or TrafficPolicyInstanceId], but found none in Change with [Action=CREATE, Name=h.example.com., Type=A, SetIdentifier=null]", provider.ErrRejected, "h A"},
	{"Something new went wrong in zone example.com.", provider.ErrRejected, ""},
	{"The zone Z1 is at its MAX_RRSETS_BY_ZONE", provider.ErrZoneFull, ""},
}

func TestErrorTexts(t *testing.T) {
	submit, _ := submitter(t)
	for _, c := range messages {
		for _, f := range []route53test.Fault{
			{Code: "InvalidChangeBatch", Message: "[" + c.text + "]"},
			{Code: "InvalidChangeBatch", Message: c.text},
			{Code: "InvalidInput", Message: c.text},
			{Messages: []string{c.text}},
		} {
			err := submit(f)
			kind, keys := blamed(t, err)
			assert.Equal(t, c.kind, kind, c.text)
			assert.Equal(t, c.keys, keys, c.text)
			require.ErrorContains(t, err, c.text)
		}
	}
}

func TestSeveralProblemsInOneMessage(t *testing.T) {
	submit, _ := submitter(t)
	problems := []string{messages[5].text, messages[7].text, messages[21].text}
	for _, f := range []route53test.Fault{{Code: "InvalidChangeBatch", Message: "[" + strings.Join(problems, ", ") + "]"}, {Messages: problems}} {
		err := submit(f)
		kind, keys := blamed(t, err)
		assert.Equal(t, provider.ErrRejected, kind)
		assert.Equal(t, `alias A; h A; w A "a, b"`, keys)
		e, _ := errors.AsType[*provider.Error](err)
		require.EqualError(t, e.Keys[a("h").Key()], "conflict: "+problems[0])
	}
}

func FuzzErrorTexts(f *testing.F) {
	for _, c := range messages {
		f.Add("[" + c.text + "]")
	}
	submit, keys := submitter(f)
	f.Fuzz(func(t *testing.T, message string) {
		e, ok := errors.AsType[*provider.Error](submit(route53test.Fault{Code: "InvalidChangeBatch", Message: message}))
		require.True(t, ok)
		for key := range e.Keys {
			assert.Contains(t, keys, key)
		}
	})
}
