package route53

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// classify handles the error of a request that may have left this host. It gives the
// error no kind where a write may have been applied.
func (j *journey) classify(err error, batch changeset.Batch) error {
	reply, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || reply.Response == nil || reply.Response.Response == nil {
		return err
	}
	status, header := reply.HTTPStatusCode(), reply.Response.Header
	if status < http.StatusBadRequest && !j.answeredByRoute53 {
		return fmt.Errorf("%w: %w", errForeignReply, err)
	}
	if status < http.StatusBadRequest || status >= http.StatusInternalServerError || status == http.StatusRequestTimeout {
		return err
	}
	api, ok := errors.AsType[smithy.APIError](err)
	if !ok || !j.answeredByRoute53 {
		return foreignRefusal(status, header, err)
	}
	code, problems := api.ErrorCode(), splitProblems(api.ErrorMessage())
	said := &replyError{err: err, text: code + ": " + api.ErrorMessage()}
	if invalid, ok := errors.AsType[*types.InvalidChangeBatch](err); ok && len(invalid.Messages) > 0 {
		problems = invalid.Messages
		said.text = code + ": " + strings.Join(problems, "; ")
	}
	if skew := clockSkew(j.signedAt, header); skew > maxClockSkew && mayBeTheClock(code) {
		// The SDK has taken the time from this reply, and signs the next request by it.
		said.text += fmt.Sprintf(" (this clock and AWS's differ by %s)", skew)
		return &provider.Error{Kind: provider.ErrUnusable, Err: said, Transient: true}
	}
	e := &provider.Error{Kind: kindOf(status, code, said.text), Err: said, RetryAfter: retryAfter(header), Transient: hasExpired(code)}
	switch code {
	case "InvalidChangeBatch", "InvalidInput":
		blame(e, problems, batch)
	case "NoSuchHostedZone":
		e.Err = fmt.Errorf("%w: %w", provider.ErrNoZone, said)
	}
	return e
}

// foreignRefusal is for a 4xx that does not come from Route 53. A few statuses say
// that the request itself was turned away. Any other may have replaced the true reply.
func foreignRefusal(status int, header http.Header, err error) error {
	said := &replyError{err: err, text: fmt.Sprintf("HTTP %d %s: %s", status, http.StatusText(status), errForeignReply)}
	switch status {
	case http.StatusTooManyRequests:
		return &provider.Error{Kind: provider.ErrThrottled, Err: said, RetryAfter: retryAfter(header)}
	case http.StatusUnauthorized, http.StatusProxyAuthRequired:
		return &provider.Error{Kind: provider.ErrUnusable, Err: said}
	case http.StatusRequestEntityTooLarge:
		return &provider.Error{Kind: provider.ErrTooLarge, Err: said}
	}
	return said
}

// maxClockSkew is the SDK's own threshold, a minute below what AWS allows.
const maxClockSkew = 4 * time.Minute

// clockSkew returns zero if either time is unknown.
func clockSkew(signedAt time.Time, header http.Header) time.Duration {
	answeredAt, err := http.ParseTime(header.Get("Date"))
	if err != nil || signedAt.IsZero() {
		return 0
	}
	return answeredAt.Sub(signedAt).Abs()
}

func mayBeTheClock(code string) bool {
	switch code {
	case "SignatureDoesNotMatch", "InvalidSignatureException", "RequestExpired", "RequestInTheFuture",
		"RequestTimeTooSkewed", "AuthFailure", "AccessDeniedException":
		return true
	}
	return false
}

// hasExpired reports credentials that the SDK may renew before the next request.
func hasExpired(code string) bool {
	return code == "ExpiredToken" || code == "ExpiredTokenException" || code == "InvalidToken"
}

// kindOf does not ask the SDK's lists of codes, which differ between its versions.
func kindOf(status int, code, text string) error {
	switch code {
	case "Throttling", "ThrottlingException", "ThrottledException", "RequestThrottled", "RequestThrottledException",
		"TooManyRequestsException", "RequestLimitExceeded", "LimitExceededException", "SlowDown", "PriorRequestNotComplete",
		"BandwidthLimitExceeded", "EC2ThrottledException", "ProvisionedThroughputExceededException", "TransactionInProgressException":
		return provider.ErrThrottled
	case "RequestTimeout", "RequestTimeoutException":
		return provider.ErrUnavailable // AWS gave up on reading the request
	case "NoSuchHostedZone", "InvalidClientTokenId", "UnrecognizedClientException", "SignatureDoesNotMatch",
		"InvalidSignatureException", "IncompleteSignature", "MissingAuthenticationToken", "RequestExpired":
		return provider.ErrUnusable
	}
	switch {
	case status == http.StatusTooManyRequests:
		return provider.ErrThrottled
	case status == http.StatusUnauthorized, hasExpired(code),
		status == http.StatusForbidden && strings.Contains(text, "can only be managed through"):
		return provider.ErrUnusable
	case status == http.StatusForbidden, code == "AccessDenied":
		return provider.ErrDenied
	}
	return provider.ErrRejected
}

func retryAfter(header http.Header) time.Duration {
	if ms, err := strconv.ParseUint(header.Get("X-Amz-Retry-After"), 10, 31); err == nil {
		return time.Duration(ms) * time.Millisecond
	}
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	return 0
}

// replyError reads as what Route 53 said, and unwraps to the SDK's error.
type replyError struct {
	text string
	err  error
}

func (e *replyError) Error() string { return e.text }
func (e *replyError) Unwrap() error { return e.err }
