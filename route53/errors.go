package route53

import (
	"errors"
	"net"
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

// classify handles the error of a request that the SDK tried to send. It
// returns the error unchanged where a write may have been applied.
func classify(err error, batch changeset.Batch) error {
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		return &provider.Error{Kind: provider.ErrUnavailable, Err: err}
	}
	reply, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || reply.Response == nil || reply.Response.Response == nil {
		return err
	}
	status := reply.HTTPStatusCode()
	if status < http.StatusBadRequest || status >= http.StatusInternalServerError || status == http.StatusRequestTimeout {
		return err
	}
	said := &replyError{err: err, text: err.Error()}
	var code string
	var problems []string
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		code, problems = api.ErrorCode(), splitProblems(api.ErrorMessage())
		said.text = code + ": " + api.ErrorMessage()
	}
	if invalid, ok := errors.AsType[*types.InvalidChangeBatch](err); ok && len(invalid.Messages) > 0 {
		problems = invalid.Messages
		said.text = code + ": " + strings.Join(problems, "; ")
	}
	e := &provider.Error{Kind: kindOf(status, code, said.text), Err: said, RetryAfter: retryAfter(reply.Response.Header)}
	if code == "InvalidChangeBatch" || code == "InvalidInput" {
		blame(e, problems, batch)
	}
	return e
}

func kindOf(status int, code, text string) error {
	switch code {
	case "Throttling", "ThrottlingException", "RequestLimitExceeded", "PriorRequestNotComplete":
		return provider.ErrThrottled
	case "NoSuchHostedZone", "InvalidClientTokenId", "UnrecognizedClientException", "SignatureDoesNotMatch",
		"InvalidSignatureException", "IncompleteSignature", "MissingAuthenticationToken", "ExpiredToken",
		"ExpiredTokenException", "RequestExpired":
		return provider.ErrUnusable
	}
	switch {
	case status == http.StatusTooManyRequests:
		return provider.ErrThrottled
	case status == http.StatusUnauthorized,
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
