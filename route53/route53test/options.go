package route53test

import (
	"cmp"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// Options configures a [Server]. The zero value is Route 53's defaults.
type Options struct {
	// Unthrottled switches all the token buckets off.
	Unthrottled bool
	// Requests is the bucket that every request draws on. The default is a
	// burst of 50 and 10 a second.
	Requests Bucket
	// RequestsPerAction sizes the bucket that each action has to itself. The
	// default is whatever Requests is.
	RequestsPerAction Bucket
	// Changes is the bucket for change throughput. The default is a burst of
	// 1,500 and 100 a second. A batch that costs more than the burst is always
	// throttled.
	Changes Bucket
	// ChangeCost is what one change takes from Changes. The default is 2 for an
	// UPSERT and otherwise 1.
	ChangeCost func(types.Change) int

	// MaxRecords is the most values in one request. The default is 1,000.
	MaxRecords int
	// MaxChars is the most characters in one request's values. The default is
	// 32,000.
	MaxChars int
	// PageSize is the most record sets in one page. The default is 300.
	PageSize int

	// ProcessingTime is how long the reply to a write takes. Meanwhile other
	// writes to that zone fail with PriorRequestNotComplete. The write lands on
	// arrival, so it stands even if its sender gives up. By default writes take
	// no time and never collide.
	ProcessingTime time.Duration
	// PropagationDelay is how long GetChange reports a change as PENDING. The
	// default is 30 seconds; a negative delay means INSYNC at once.
	PropagationDelay time.Duration
	// ClockOffset, if not zero, is how far the server's clock is ahead of this host's.
	// A request that was signed more than 5 minutes from that time is then refused.
	ClockOffset time.Duration
}

// Bucket sizes a token bucket. A field left at zero takes its default.
type Bucket struct {
	// Burst is how many tokens the bucket holds. It starts full.
	Burst int
	// PerSecond is how fast it refills.
	PerSecond float64
}

// ZoneOptions configures a hosted zone. The zero value is a public zone with
// the default quota.
type ZoneOptions struct {
	// ID is the zone's ID. By default one is made up.
	ID string
	// Private makes it a private hosted zone.
	Private bool
	// MaxSets is the quota of record sets, SOA and apex NS included. The default
	// is 10,000.
	MaxSets int
	// AliasTargetCheck turns on the ALIAS_TARGET_CHECK guardrail, which rejects
	// a batch that removes the target of an alias and leaves the alias.
	AliasTargetCheck bool
	// Tags are the zone's resource tags.
	Tags map[string]string
}

func (o Options) withDefaults() Options {
	o.Requests = o.Requests.or(Bucket{Burst: 50, PerSecond: 10})
	o.RequestsPerAction = o.RequestsPerAction.or(o.Requests)
	o.Changes = o.Changes.or(Bucket{Burst: 1500, PerSecond: 100})
	if o.ChangeCost == nil {
		o.ChangeCost = timesCounted
	}
	o.MaxRecords = positiveOr(o.MaxRecords, 1000)
	o.MaxChars = positiveOr(o.MaxChars, 32000)
	o.PageSize = positiveOr(o.PageSize, 300)
	o.PropagationDelay = cmp.Or(o.PropagationDelay, 30*time.Second)
	return o
}

func (b Bucket) or(fallback Bucket) Bucket {
	return Bucket{
		Burst:     positiveOr(b.Burst, fallback.Burst),
		PerSecond: positiveOr(b.PerSecond, fallback.PerSecond),
	}
}

func positiveOr[T int | float64](v, fallback T) T {
	if v > 0 {
		return v
	}
	return fallback
}
