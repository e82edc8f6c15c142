package route53

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// operation is the shape of the SDK client's methods.
type operation[In, Out any] func(context.Context, *In, ...func(*sdk.Options)) (*Out, error)

// call makes exactly one request, whatever retries the client was set up with,
// and classifies its error. Batch is that of a write.
func call[In, Out any](ctx context.Context, b *Backend, op operation[In, Out], in *In, batch changeset.Batch) (*Out, error) {
	timed, cancel := context.WithTimeout(ctx, b.options.Timeout)
	defer cancel()
	var j journey
	out, err := op(timed, in, func(o *sdk.Options) {
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error {
			return stack.Deserialize.Add(&j, middleware.After)
		})
	})
	switch {
	case err == nil && !j.answeredByRoute53:
		return nil, errForeignReply
	case err == nil && !isComplete(out):
		return nil, errIncomplete
	case err == nil:
		return out, nil
	case errors.Is(err, errEndless) && batch == nil:
		return nil, &provider.Error{Kind: provider.ErrUnusable, Err: errEndless}
	case j.mayHaveLeft(err):
		return nil, j.classify(err, batch)
	case j.reachedHTTP || timed.Err() != nil:
		return nil, &provider.Error{Kind: provider.ErrUnavailable, Err: err}
	}
	// The SDK found no credentials, region or endpoint.
	return nil, &provider.Error{Kind: provider.ErrUnusable, Err: err, Transient: isCredentialsError(err)}
}

// isCredentialsError goes by the text, as the SDK has no type for it. Credentials
// come from a service of their own, which may be down for a moment.
func isCredentialsError(err error) bool { return strings.Contains(err.Error(), "get identity: ") }

// A journey is how far one request got. It is the SDK's last step before the HTTP client.
type journey struct {
	reachedHTTP, answeredByRoute53 bool
	signedAt                       time.Time
	// The transport sets these, unless it is one that reports nothing.
	connecting, connected atomic.Bool
}

// ID implements [middleware.DeserializeMiddleware].
func (*journey) ID() string { return "dnsbatch" }

// HandleDeserialize implements [middleware.DeserializeMiddleware].
func (j *journey) HandleDeserialize(
	ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler,
) (middleware.DeserializeOutput, middleware.Metadata, error) {
	j.reachedHTTP = true
	if request, ok := in.Request.(*smithyhttp.Request); ok {
		j.signedAt, _ = time.Parse("20060102T150405Z", request.Header.Get("X-Amz-Date")) // zero if it is not signed
	}
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { j.connecting.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { j.connected.Store(true) },
	})
	out, metadata, err := next.HandleDeserialize(traced, in)
	if reply, ok := out.RawResponse.(*smithyhttp.Response); ok && err == nil {
		j.answeredByRoute53, err = isRoute53s(reply, middleware.GetOperationName(ctx))
	}
	return out, metadata, err
}

// mayHaveLeft reports whether any of a request that ended in err can have left this host.
func (j *journey) mayHaveLeft(err error) bool {
	if !j.reachedHTTP || j.connecting.Load() {
		return j.connected.Load()
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		return false
	}
	_, isBadCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	return !isBadCertificate
}
