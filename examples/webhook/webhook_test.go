package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

const ok, failed, notYet = http.StatusNoContent, http.StatusInternalServerError, http.StatusServiceUnavailable

func (s *site) put(label string, recordType types.RRType, values ...string) {
	set := types.ResourceRecordSet{Name: new(label + ".example.com."), Type: recordType, TTL: new(int64(60))}
	for _, value := range values {
		set.ResourceRecords = append(set.ResourceRecords, types.ResourceRecord{Value: &value})
	}
	require.NoError(s.t, s.Put(s.zoneID, set))
}

// refuse rejects, without naming it, every write that has the value.
func (s *site) refuse(value string) {
	s.Intercept(func(_ context.Context, r route53test.Request) *route53test.Fault {
		for _, c := range r.Changes {
			if slices.ContainsFunc(c.ResourceRecordSet.ResourceRecords, func(v types.ResourceRecord) bool { return *v.Value == value }) {
				return &route53test.Fault{Code: "InvalidChangeBatch", Message: "no"}
			}
		}
		return nil
	})
}

func TestPassesCostNoRequestBetweenDriftChecks(t *testing.T) {
	onSite(t, "", func(t *testing.T, s *site) {
		reply := s.send(http.MethodGet, "/", nil)
		assert.Equal(t, "application/external.dns.webhook+json;version=1", reply.Header().Get("Content-Type"))
		assert.JSONEq(t, `{"include": ["example.com"]}`, reply.Body.String())
		require.Equal(t, ok, s.post(changes{Create: owned(hosts(0, 1)...)}))
		s.put("theirs", "A", "192.0.2.9")
		before := s.Counts()
		for range 7 {
			elapse(time.Minute)
			s.adjust(hosts(0, 1)...)
			assert.Equal(t, []string{"a-h0 TXT me", "h0 A 192.0.2.1"}, s.lines())
		}
		assert.Equal(t, before, s.Counts())
		elapse(6 * time.Minute)
		assert.Contains(t, s.lines(), "theirs A 192.0.2.9")
	})
}

func TestWhatIsAdjustedIsReadBackTheSame(t *testing.T) {
	weighted := record("w", "CNAME", "a.example.net").with("webhook/weight", "007").with("webhook/health-check-id", "hc1")
	weighted.SetID, weighted.TTL = "blue", 30
	multi := record("m", "A", "192.0.2.1").with("webhook/multi-value-answer", "")
	multi.SetID = "one"
	wanted := []endpoint{
		record("Bücher", "AAAA", "2001:DB8:0::1"), record("*.w", "CNAME", "LB.example.net."), record("@", "MX", "0 ."),
		record("_s._tcp", "SRV", "1 2 3 host.example.net"), weighted, multi,
		record("t", "TXT", "v=spf1 -all", `"quoted" "twice"`, `"\"in quotes\""`, `back\slash`, `"\255"`, `"`+strings.Repeat("x", 600)+`"`),
		record("lb", "CNAME", "ELB.example.net.").with("alias", "true").with("webhook/alias-zone-id", "ZELB").with("webhook/evaluate-target-health", "true"),
		record("target", "A", "192.0.2.1").with("scw/priority", "1"), record("inside", "CNAME", "target.example.com").with("webhook/alias", "true"),
	}
	onSite(t, "", func(t *testing.T, s *site) {
		adjusted := s.adjust(wanted...)
		require.Equal(t, ok, s.post(changes{Create: adjusted}), s.log)
		assert.Equal(t, adjusted, s.adjust(adjusted...))
		for i := range adjusted {
			assert.Equal(t, "me", adjusted[i].Labels["owner"])
			adjusted[i].Labels = nil
			if adjusted[i].TTL == 0 && adjusted[i].property("alias") == "" {
				adjusted[i].TTL = 300
			}
		}
		assert.ElementsMatch(t, adjusted, s.records())
		assert.Subset(t, s.lines(), []string{"lb A elb.example.net", "lb AAAA elb.example.net", "inside A target.example.com"})
		assert.Equal(t, 1, strings.Count(s.log.String(), "property=scw/priority"))
		assert.Equal(t, ok, s.post(changes{Delete: s.records()[:10]}), s.log)
	})
}

func TestAdjustingDropsNothing(t *testing.T) {
	onSite(t, "", func(t *testing.T, s *site) {
		odd := []endpoint{record("c", "CNAME", "a.example.net", "b.example.net"), record("a..b", "A"), record("x", "NOSUCH"), {Name: "example.org", Type: "A"}}
		assert.Equal(t, odd, s.adjust(odd...))
		assert.Equal(t, failed, s.post(changes{Create: append(owned(odd...), hosts(0, 1)...)}))
		assert.Equal(t, []string{"h0 A 192.0.2.1"}, s.lines())
		for _, e := range odd {
			assert.Contains(t, s.log.String(), `record="`+e.String())
		}
	})
}

func TestOldValuesThatAreNotThere(t *testing.T) {
	onSite(t, "", func(t *testing.T, s *site) {
		s.put("no-txt", "A", "192.0.2.1")
		s.put("shared", "A", "192.0.2.1")
		s.put("a-shared", "TXT", `"heritage=external-dns,external-dns/owner=me,external-dns/resource=old"`, `"a note"`)
		s.put("moved", "A", "192.0.2.9")
		elapse(time.Hour)
		before := func(label string) endpoint { return record(label, "A", "192.0.2.1").with("txt/force-update", "true") }
		after := func(label string) endpoint { return record(label, "A", "192.0.2.2") }
		assert.Equal(t, ok, s.post(changes{
			UpdateOld: owned(before("no-txt"), before("gone"), before("shared")), UpdateNew: owned(after("shared"), after("gone"), after("no-txt")),
			Delete: owned(before("never")),
		}), s.log)
		assert.Equal(t, failed, s.post(changes{UpdateOld: owned(before("moved")), UpdateNew: owned(after("moved"))}))
		assert.Equal(t, failed, s.post(changes{Delete: owned(before("moved"))}))
		assert.Equal(t, ok, s.post(changes{Delete: owned(after("shared"))}))
		assert.Equal(t, []string{"a-gone TXT me", "a-no-txt TXT me", "a-shared TXT a note", "gone A 192.0.2.2", "moved A 192.0.2.9", "no-txt A 192.0.2.2"}, s.lines())
		assert.Contains(t, s.records(), endpoint{Name: "no-txt.example.com", Type: "A", TTL: 60, Targets: []string{"192.0.2.2"}}, "it keeps its TTL")
	})
}

func TestWhatOthersHaveJustWrittenIsNotTaken(t *testing.T) {
	onSite(t, "", func(t *testing.T, s *site) {
		s.put("h0", "A", "192.0.2.1")
		s.put("a-h1", "TXT", `"heritage=external-dns,external-dns/owner=them"`)
		s.put("h2", "CNAME", "example.net")
		for range 2 {
			assert.Equal(t, failed, s.post(changes{Create: owned(hosts(0, 4)...)}))
			assert.Equal(t, []string{"a-h1 TXT them", "a-h3 TXT me", "h0 A 192.0.2.1", "h2 CNAME example.net", "h3 A 192.0.2.1"}, s.lines())
		}
	})
}

func TestTheTXTOfAnApexInTheZoneAbove(t *testing.T) {
	onSite(t, "--zone sub.example.com", func(t *testing.T, s *site) {
		apex := owned(record("sub", "A", "192.0.2.2"))
		assert.Equal(t, failed, s.post(changes{Create: apex}), "the child does not exist yet")
		assert.Empty(t, s.lines())

		child := s.CreateZone("sub.example.com", nil)
		elapse(time.Minute)
		assert.Equal(t, ok, s.post(changes{Create: apex}))
		assert.Equal(t, []string{"a-sub TXT me", "sub A 192.0.2.2"}, s.lines())
		assert.Len(t, s.Sets(child), 3)
		assert.Equal(t, ok, s.post(changes{Delete: apex}))
		assert.Empty(t, s.lines())

		stranger := types.ResourceRecordSet{Name: new("sub.example.com."), Type: "A", TTL: new(int64(60)), ResourceRecords: []types.ResourceRecord{{Value: new("192.0.2.9")}}}
		require.NoError(t, s.Put(child, stranger))
		assert.Equal(t, failed, s.post(changes{Create: owned(record("sub", "A", "192.0.2.2"))}))
		assert.Equal(t, []string{"sub A 192.0.2.9"}, s.lines(), "no TXT claims it")
	})
}

func TestABadRecordFailsAloneAndIsNotSearchedForAgain(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long")
	}
	onSite(t, "", func(t *testing.T, s *site) {
		s.refuse("2001:db8::bad")
		bad := record("h7", "AAAA", "2001:db8::bad")
		withBad := func(nonce int, good []endpoint) changes {
			wanted := owned(append(good, bad)...)
			wanted[len(wanted)-1].Targets = []string{fmt.Sprint("encrypted, with the nonce ", nonce)}
			return changes{Create: wanted}
		}
		s.post(withBad(-1, hosts(0, 1000)))
		elapse(5 * time.Minute)
		assert.Len(t, s.records(), 2000)
		assert.Contains(t, s.log.String(), `record="h7.example.com AAAA"`)

		before := s.writes()
		for i := range 60 {
			assert.Equal(t, failed, s.post(withBad(i, hosts(1000+10*i, 1010+10*i))))
			elapse(time.Minute)
		}
		assert.InDelta(t, 60+4, s.writes()-before, 1, "one for each pass, and a few tries alone")
		s.Intercept(nil)
		elapse(time.Hour)
		assert.Equal(t, ok, s.post(changes{Create: owned(bad)}))
	})
}

func TestANameIsNotEmptiedForARecordThatCannotCome(t *testing.T) {
	onSite(t, "", func(t *testing.T, s *site) {
		s.refuse("refused.example.net.")
		old := owned(hosts(0, 1)...)
		require.Equal(t, ok, s.post(changes{Create: old}))
		for _, replacement := range []endpoint{
			record("h0", "CNAME", "refused.example.net"), record("h0", "CNAME", "refused.example.net"),
			record("h0", "CNAME", "a.example.net", "b.example.net"), record("h0", "AAAA", "elb.example.net").with("alias", "true"),
		} {
			assert.Equal(t, failed, s.post(changes{Delete: old, Create: owned(replacement)}))
			assert.Equal(t, []string{"a-h0 TXT me", "h0 A 192.0.2.1"}, s.lines())
		}
		assert.Contains(t, s.log.String(), "needs the property webhook/alias-zone-id")
		assert.Equal(t, ok, s.post(changes{Delete: old, Create: owned(record("h0", "CNAME", "good.example.net"))}), s.log)
		assert.Equal(t, []string{"cname-h0 TXT me", "h0 CNAME good.example.net"}, s.lines())
	})
}

func TestLongWorkGoesOnAndIsNotDoubled(t *testing.T) {
	onSite(t, "", func(t *testing.T, s *site) {
		wanted, passes := hosts(0, 10_000), 0
		for ; len(wanted) > 0; passes++ {
			start := time.Now()
			assert.Contains(t, []int{ok, notYet}, s.post(changes{Create: owned(wanted...)}))
			assert.LessOrEqual(t, time.Since(start), 10*time.Second)
			if passes == 0 {
				s.post(changes{Create: owned(record("urgent", "A", "192.0.2.1"))})
			}
			elapse(30 * time.Second)
			isThere := map[string]bool{}
			for _, e := range s.records() {
				isThere[e.Name] = true
			}
			assert.True(t, isThere["urgent.example.com"])
			wanted = slices.DeleteFunc(wanted, func(e endpoint) bool { return isThere[e.Name] })
		}
		assert.Greater(t, passes, 3)
		assert.LessOrEqual(t, s.writes(), 21)
		assert.Zero(t, s.Counts().Rejected+s.Counts().Throttled)
	})
}

func TestTheDeleteGuard(t *testing.T) {
	onSite(t, "", func(t *testing.T, s *site) {
		require.Equal(t, ok, s.post(changes{Create: owned(hosts(0, 100)...)}))
		assert.Equal(t, failed, s.post(changes{Delete: owned(hosts(0, 40)...), Create: owned(hosts(100, 101)...)}))
		assert.Len(t, s.records(), 2*101)
		assert.Contains(t, s.log.String(), "40 of 100 records")
		mail := hosts(0, 40)
		for i := range mail {
			mail[i].Type, mail[i].Targets = "MX", []string{"10 mail.example.net"}
		}
		assert.Equal(t, failed, s.post(changes{Delete: owned(hosts(0, 40)...), Create: owned(mail...)}), "an A need not make way for an MX")
		assert.Equal(t, ok, s.post(changes{Delete: owned(hosts(0, 30)...)}))
	})
	for args, count := range map[string]int{"": 10, "--force": 100} {
		onSite(t, args, func(t *testing.T, s *site) {
			require.Equal(t, ok, s.post(changes{Create: owned(hosts(0, count)...)}))
			assert.Equal(t, ok, s.post(changes{Delete: owned(hosts(0, count)...)}))
			assert.Empty(t, s.records())
		})
	}
}

func TestADryRunWritesNothing(t *testing.T) {
	onSite(t, "--dry-run", func(t *testing.T, s *site) {
		for range 3 {
			assert.Equal(t, ok, s.post(changes{Create: owned(hosts(0, 1)...)}))
		}
		assert.Zero(t, s.writes())
		assert.Equal(t, 1, strings.Count(s.log.String(), "+ h0.example.com. A"))
	})
}

func TestBadBodiesAreRefusedWithAStatusThatIsSurvived(t *testing.T) {
	onSite(t, "", func(t *testing.T, s *site) {
		good := encode(t, changes{Create: hosts(0, 1)})
		for says, body := range map[string][]byte{
			"unexpected end":     good[:len(good)-1],
			"after top-level":    append(good, good...),
			"recordTTL":          bytes.Replace(good, []byte(`"targets"`), []byte(`"recordTTL": "60", "targets"`), 1),
			"larger than 64 MiB": append(good, bytes.Repeat([]byte(" "), maxBodySize)...),
		} {
			reply := s.send(http.MethodPost, "/records", body)
			assert.Equal(t, failed, reply.Code)
			assert.Contains(t, reply.Body.String(), says)
		}
		assert.Zero(t, s.writes())

		older := bytes.Replace(good, []byte(`"create"`), []byte(`"novel": 1, "Create"`), 1)
		assert.Equal(t, ok, s.send(http.MethodPost, "/records", older).Code)
		assert.Contains(t, s.log.String(), "novel")
		assert.Len(t, s.records(), 1)
	})
}

func TestAZoneThatCannotBeReadIsNotShownAsEmpty(t *testing.T) {
	onSite(t, "--zone example.org", func(t *testing.T, s *site) {
		assert.Equal(t, ok, s.post(changes{Create: hosts(0, 1)}), "it holds up no other")
		assert.Contains(t, s.log.String(), "example.org")
	})
	synctest.Test(t, func(t *testing.T) {
		o, err := parseArgs(strings.Fields("--provider route53 --zone example.com"))
		require.NoError(t, err)
		w := startWebhook(t.Context(), o, slog.New(slog.DiscardHandler), func(ctx context.Context, _ changeset.Name) (*provider.Client, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		})
		t.Cleanup(w.running.Wait)
		s, start := &site{t: t, handler: w.routes()}, time.Now()
		assert.Equal(t, http.StatusOK, s.send(http.MethodGet, "/", nil).Code)
		assert.Equal(t, notYet, s.send(http.MethodGet, "/records", nil).Code)
		assert.Equal(t, 10*time.Second, time.Since(start))
	})
}

func TestFlags(t *testing.T) {
	manual, err := os.ReadFile("../../docs/reference/webhook.md")
	require.NoError(t, err)
	new(options).flagSet().VisitAll(func(flag *pflag.Flag) { assert.Contains(t, help, "--"+flag.Name) })
	for name := range attrByProperty {
		assert.Contains(t, string(manual), strings.TrimPrefix(name, "webhook/"))
	}
	const secret = "c2VjcmV0IHNlY3JldCBzZWNyZXQ"
	for args, says := range map[string]string{
		"--provider route53": "--zone is required",
		"--provider route53 --zone a --zone b --zone-id Z1":          "a single --zone",
		"--provider route53 --zone a --server 127.0.0.1":             "is for --provider rfc2136",
		"--provider route53 --zone a " + secret:                      "only flags",
		"--provider route53 --zone a --answer-within 0s":             "above zero",
		"--provider rfc2136 --zone a --key=" + secret:                "unknown flag",
		"--provider rfc2136 --zone a --tsig-key key:" + secret:       "TSIG secret",
		"--provider rfc2136 --zone a --no-tsig --server 127.0.0.1:x": "127.0.0.1:x",
	} {
		err = run(t.Context(), strings.Fields(args), io.Discard, io.Discard)
		require.ErrorContains(t, err, says)
		assert.NotContains(t, err.Error(), secret)
	}
}

func TestAnotherOwnersRecordsAreLeft(t *testing.T) {
	const theirs = `"heritage=external-dns,external-dns/owner=them"`
	change := changes{UpdateOld: owned(hosts(0, 1)...), UpdateNew: owned(record("h0", "A", "192.0.2.2")), Delete: owned(hosts(1, 2)...)}
	onSite(t, "", func(t *testing.T, s *site) {
		require.Equal(t, ok, s.post(changes{Create: owned(hosts(0, 2)...)}))
		s.put("a-h0", "TXT", theirs)
		s.put("a-h1", "TXT", theirs)
		for range 2 { // before the webhook has read that, and after
			assert.Equal(t, failed, s.post(change))
			assert.Equal(t, []string{"a-h0 TXT them", "a-h1 TXT them", "h0 A 192.0.2.1", "h1 A 192.0.2.1"}, s.lines())
		}
	})
	onSite(t, "--migrate-from-txt-owner them", func(t *testing.T, s *site) {
		s.put("h0", "A", "192.0.2.1")
		s.put("a-h0", "TXT", theirs)
		elapse(time.Hour)
		assert.Equal(t, ok, s.post(change))
		assert.Equal(t, []string{"a-h0 TXT me", "h0 A 192.0.2.2"}, s.lines())
	})
}

func TestAZoneThatDeniedEverythingRecoversInBatches(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long")
	}
	onSite(t, "", func(t *testing.T, s *site) {
		s.Intercept(func(_ context.Context, r route53test.Request) *route53test.Fault {
			if r.Changes != nil {
				return &route53test.Fault{Code: "AccessDenied"}
			}
			return nil
		})
		pass := func() {
			s.post(changes{Create: owned(hosts(0, 600)...)})
			elapse(time.Minute)
		}
		for range 60 {
			pass()
		}
		s.Intercept(nil)
		before := s.writes()
		pass()
		pass()
		assert.Len(t, s.records(), 1200)
		assert.LessOrEqual(t, s.writes()-before, 15)
	})
}

func TestAChangeBehindAWriteInFlightIsNotCalledDone(t *testing.T) {
	onSite(t, "", func(t *testing.T, s *site) {
		s.Intercept(func(context.Context, route53test.Request) *route53test.Fault {
			<-time.After(12 * time.Second)
			return nil
		})
		assert.Equal(t, notYet, s.post(changes{Create: owned(hosts(0, 1)...)}))
		assert.Equal(t, notYet, s.post(changes{Create: owned(record("h0", "AAAA", "2001:db8::1"))}))
		assert.Equal(t, []string{"a-h0 TXT me", "h0 A 192.0.2.1"}, s.lines())
	})
}

func TestNoRecordIsCreatedWithoutItsTXT(t *testing.T) {
	apex, delegation := record("@", "A", "192.0.2.1"), record("sub", "NS", "ns.example.net")
	for _, tt := range []struct {
		name   string
		record endpoint
		txts   []string
		advice string
	}{
		{"an apex's in no zone", apex, []string{"a-example.com"}, "--txt-prefix that ends in a dot"},
		{"an apex's inside", apex, []string{"a-owner.example.com"}, ""},
		{"an apex's in both forms", apex, []string{"example.com", "a-example.com"}, ""},
		{"a delegation's below it", delegation, []string{"ns-owner.sub.example.com"}, "--txt-prefix without a dot"},
		{"a delegation's beside it", delegation, []string{"ns-sub.example.com"}, ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			onSite(t, "", func(t *testing.T, s *site) {
				wanted := append(owned(hosts(0, 1)...), tt.record)
				for _, name := range tt.txts {
					txt := owned(tt.record)[1]
					txt.Name = name
					wanted = append(wanted, txt)
				}
				status := s.post(changes{Create: wanted})
				if tt.advice == "" {
					assert.Equal(t, ok, status, s.log)
					assert.Len(t, s.lines(), 4)
					return
				}
				assert.Equal(t, failed, status)
				assert.Equal(t, []string{"a-h0 TXT me", "h0 A 192.0.2.1"}, s.lines())
				assert.Contains(t, s.log.String(), tt.advice)
			})
		})
	}
}

// external-dns owns it by a TXT of the old form, and asks for one of the new.
func TestAnApexThatIsOwnedNeedsNoNewTXT(t *testing.T) {
	onSite(t, "", func(t *testing.T, s *site) {
		before, after := record("@", "A", "192.0.2.1"), record("@", "A", "192.0.2.2")
		require.Equal(t, ok, s.post(changes{Create: []endpoint{before, record("@", "TXT", "heritage=external-dns,external-dns/owner=me")}}))
		assert.Equal(t, ok, s.post(changes{UpdateOld: owned(before), UpdateNew: owned(after)}))
		assert.Equal(t, []string{"example.com A 192.0.2.2", "example.com TXT me"}, s.lines())
		assert.Equal(t, ok, s.post(changes{Delete: owned(after)}))
		assert.Equal(t, []string{"example.com TXT me"}, s.lines())
	})
}
