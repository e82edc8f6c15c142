package clouddns

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/dnsbatch/dnsbatch/provider"
)

// maxReplySize is far above the largest page.
const maxReplySize = 64 << 20

var errForeignReply = errors.New("the reply is not one of Cloud DNS; a proxy may have answered")

// An api makes the requests of one project.
type api struct {
	client  *http.Client
	project string
	options Options
}

func (a api) get(ctx context.Context, path string, query url.Values, reply any) error {
	query = maps.Clone(query)
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return a.call(ctx, http.MethodGet, strings.TrimSuffix(path+"?"+query.Encode(), "?"), nil, reply)
}

// call makes one request, and classifies its error. The path is below the project's.
func (a api) call(ctx context.Context, method, path string, sent *change, reply any) (err error) {
	var body []byte
	if sent != nil {
		if body, err = json.Marshal(sent); err != nil {
			return failf(provider.ErrRejected, "encoding the change: %w", err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, a.options.Timeout)
	defer cancel()
	var j journey
	request, err := http.NewRequestWithContext(j.follow(ctx), method, a.options.Endpoint+"projects/"+url.PathEscape(a.project)+path, bytes.NewReader(body))
	if err != nil {
		return failf(provider.ErrUnusable, "%w", err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := a.client.Do(request)
	if err != nil {
		return j.classify(err)
	}
	defer response.Body.Close() //nolint:errcheck // it is only read
	data, err := io.ReadAll(io.LimitReader(response.Body, maxReplySize+1))
	switch {
	case err != nil:
		return fmt.Errorf("reading the reply: %w", err)
	case len(data) > maxReplySize && sent == nil:
		return failf(provider.ErrUnusable, "the reply is over the limit of %d bytes", maxReplySize)
	case response.StatusCode != http.StatusOK:
		return refusal(response, data, sent)
	case json.Unmarshal(data, reply) != nil:
		return errForeignReply
	}
	return nil
}

// A journey is how far a request got. A transport that reports nothing leaves both false.
type journey struct{ connecting, connected atomic.Bool }

func (j *journey) follow(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { j.connecting.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { j.connected.Store(true) },
	})
}

// classify is for a request that got no reply. A transport that cannot sign in may have
// classified its error itself.
func (j *journey) classify(err error) error {
	dial, isNets := errors.AsType[*net.OpError](err)
	if !j.connected.Load() && (j.connecting.Load() || isNets && dial.Op == "dial") {
		return &provider.Error{Kind: provider.ErrUnavailable, Err: err}
	}
	return err
}
