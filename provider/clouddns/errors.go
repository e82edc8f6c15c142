package clouddns

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

var errNoSuchChange = errors.New("no such change")

func failf(kind error, format string, args ...any) *provider.Error {
	return &provider.Error{Kind: kind, Err: fmt.Errorf(format, args...)}
}

// A problem is one entry of an error's list.
type problem struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// wholeRequest has the kinds that are no fault of one set, the gravest first.
var wholeRequest = []error{provider.ErrUnusable, provider.ErrThrottled, provider.ErrTooLarge, provider.ErrZoneFull}

// refusal gives the error no kind where a write may have been applied.
func refusal(response *http.Response, body []byte, sent *change) error {
	var reply struct {
		Error struct {
			Code    int       `json:"code"`
			Message string    `json:"message"`
			Errors  []problem `json:"errors"`
		} `json:"error"`
	}
	status := response.StatusCode
	if json.Unmarshal(body, &reply) != nil || reply.Error.Code != status {
		return foreignRefusal(status)
	}
	if status < http.StatusBadRequest || status >= http.StatusInternalServerError || status == http.StatusRequestTimeout || status == statusCancelled {
		return fmt.Errorf("HTTP %d: %s", status, reply.Error.Message)
	}
	problems := reply.Error.Errors
	if len(problems) == 0 {
		problems = []problem{{Message: reply.Error.Message}}
	}
	parts, keys := make([]*provider.Error, len(problems)), map[changeset.Key]error{}
	for i, p := range problems {
		parts[i] = p.classify(status)
		if key, isNamed := sent.keyIn(p.Message); isNamed && keys[key] == nil {
			keys[key] = parts[i]
		}
	}
	e := *slices.MinFunc(parts, func(a, b *provider.Error) int { return cmp.Compare(gravity(a.Kind), gravity(b.Kind)) })
	if len(parts) > 1 {
		e.Err = fmt.Errorf("%w (and %d more)", e.Err, len(parts)-1)
	}
	if len(keys) > 0 && !slices.Contains(wholeRequest, e.Kind) {
		e.Keys = keys
	}
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31); err == nil {
		e.RetryAfter = time.Duration(seconds) * time.Second
	}
	return &e
}

// statusCancelled is Google's status for a call that was given up half way.
const statusCancelled = 499

func gravity(kind error) uint { return uint(slices.Index(wholeRequest, kind)) } // any other comes last

// foreignRefusal has a kind only for a status that says that the request itself was turned away.
func foreignRefusal(status int) error {
	return &provider.Error{
		Kind: map[int]error{
			http.StatusTooManyRequests: provider.ErrThrottled, http.StatusRequestEntityTooLarge: provider.ErrTooLarge,
			http.StatusUnauthorized: provider.ErrUnusable, http.StatusProxyAuthRequired: provider.ErrUnusable,
		}[status],
		Err: fmt.Errorf("HTTP %d %s: %w", status, http.StatusText(status), errForeignReply),
	}
}

var (
	firstQuoted = regexp.MustCompile(`'([^']*)'`)
	perZone     = regexp.MustCompile(`(?i)per ?(managed ?)?zone`)
)

// classify goes by the reason, as a 403 alone can be a size, a full zone, a rate or a right.
func (p problem) classify(status int) *provider.Error {
	e := failf(provider.ErrRejected, "%s: %s", cmp.Or(p.Reason, strconv.Itoa(status)), p.Message)
	isReason := func(reasons ...string) bool { return slices.Contains(reasons, p.Reason) }
	path := append(firstQuoted.FindStringSubmatch(p.Message), "", "")[1]
	switch {
	case status == http.StatusUnauthorized: // the token may be renewed before the next request
		e.Kind, e.Transient = provider.ErrUnusable, true
	case isReason("rateLimitExceeded", "userRateLimitExceeded", "dailyLimitExceeded"), status == http.StatusTooManyRequests,
		strings.HasPrefix(p.Message, "Quota exceeded for quota metric"):
		e.Kind = provider.ErrThrottled
	case isReason("quotaExceeded") && strings.Contains(p.Message, "per change"), status == http.StatusRequestEntityTooLarge:
		e.Kind = provider.ErrTooLarge
	case isReason("quotaExceeded") && perZone.MatchString(p.Message):
		e.Kind = provider.ErrZoneFull
	case isReason("notFound") && path == "parameters.managedZone":
		e.Kind, e.Err = provider.ErrUnusable, fmt.Errorf("%w: %w", provider.ErrNoZone, e.Err)
	case isReason("notFound") && path == "parameters.changeId":
		e.Err = fmt.Errorf("%w: %w", errNoSuchChange, e.Err)
	case isReason("notFound") && !strings.HasPrefix(path, "entity.change."), isReason("accessNotConfigured", "inactiveBillingState"):
		e.Kind = provider.ErrUnusable
	case isReason("conditionNotMet", "preconditionFailed", "notFound", "alreadyExists", "cnameResourceRecordSetConflict"),
		status == http.StatusPreconditionFailed && p.Reason == "":
		e.Kind = provider.ErrConflict
	case status == http.StatusForbidden && !isReason("quotaExceeded"):
		e.Kind = provider.ErrDenied
	}
	return e
}

// setPath matches a set's index in its list, or its name and type.
var setPath = regexp.MustCompile(`^[^']*'entity\.change\.(additions|deletions)\[(?:(\d+)\]|(.*?)\]\[(\w+)\])`)

// keyIn reads only the first quoted text of a message, as a later one may be the user's own.
func (c *change) keyIn(message string) (changeset.Key, bool) {
	match := setPath.FindStringSubmatch(message)
	if c == nil || match == nil {
		return changeset.Key{}, false
	}
	items := map[string][]item{"additions": c.Additions, "deletions": c.Deletions}[match[1]]
	n, err := strconv.Atoi(match[2])
	if err != nil {
		n = slices.IndexFunc(items, func(i item) bool { return strings.EqualFold(i.Name, match[3]) && i.Type == match[4] })
	}
	if n < 0 || n >= len(items) {
		return changeset.Key{}, false
	}
	return items[n].key, true
}
