package route53test

import (
	"cmp"
	"context"
	"encoding/xml"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// Action is the name of an API operation.
type Action string

// The actions that a [Server] implements. Any other is answered with an error,
// and is neither counted nor shown to the hook.
const (
	ChangeResourceRecordSets Action = "ChangeResourceRecordSets"
	GetChange                Action = "GetChange"
	GetHostedZone            Action = "GetHostedZone"
	GetHostedZoneLimit       Action = "GetHostedZoneLimit"
	ListHostedZones          Action = "ListHostedZones"
	ListHostedZonesByName    Action = "ListHostedZonesByName"
	ListResourceRecordSets   Action = "ListResourceRecordSets"
	ListTagsForResource      Action = "ListTagsForResource"
	ListTagsForResources     Action = "ListTagsForResources"
)

// Request is what a hook or an observer sees of an API request.
type Request struct {
	// Action is the operation.
	Action Action
	// ZoneID is the zone that the request names, if it names just one, without
	// the "/hostedzone/" prefix.
	ZoneID string
	// Changes is the batch of a write, as it was sent. Do not modify it.
	Changes []types.Change
}

// call is a decoded request.
type call struct {
	Request
	query     url.Values
	changeID  string
	comment   *string
	zoneIDs   []string
	malformed *Fault // why the body could not be decoded
	applied   bool
}

// maxBody is far above any valid request, and bounds what a wrong one costs.
const maxBody = 64 << 20

// decode returns nil if r is no action that the Server implements.
func decode(r *http.Request) *call {
	path, ok := strings.CutPrefix(r.URL.Path, "/2013-04-01/")
	if !ok {
		return nil
	}
	// Older SDKs end some paths with a slash.
	parts := strings.Split(strings.TrimSuffix(path, "/"), "/")
	at := 1
	if parts[0] == "tags" {
		at = 2
	}
	var id string
	if at < len(parts) {
		id, parts[at] = parts[at], "{id}"
	}

	c := &call{Request: Request{ZoneID: id}, query: r.URL.Query()}
	switch cmp.Or(r.Method, http.MethodGet) + " " + strings.Join(parts, "/") {
	case "POST hostedzone/{id}/rrset":
		c.Action = ChangeResourceRecordSets
		var doc changeRequestXML
		c.malformed = decodeBody(r.Body, &doc)
		c.Changes, c.comment = doc.changes(), doc.Comment
	case "GET hostedzone/{id}/rrset":
		c.Action = ListResourceRecordSets
	case "GET change/{id}":
		c.Action, c.ZoneID, c.changeID = GetChange, "", id
	case "GET hostedzone/{id}":
		c.Action = GetHostedZone
	case "GET hostedzonelimit/{id}/MAX_RRSETS_BY_ZONE":
		c.Action = GetHostedZoneLimit
	case "GET hostedzone":
		c.Action = ListHostedZones
	case "GET hostedzonesbyname":
		c.Action = ListHostedZonesByName
	case "GET tags/hostedzone/{id}":
		c.Action = ListTagsForResource
	case "POST tags/hostedzone":
		c.Action = ListTagsForResources
		var doc tagsRequestXML
		c.malformed = decodeBody(r.Body, &doc)
		c.zoneIDs = doc.IDs
	default:
		return nil
	}
	return c
}

func decodeBody[T changeRequestXML | tagsRequestXML](body io.Reader, doc *T) *Fault {
	if body == nil {
		body = http.NoBody
	}
	if err := xml.NewDecoder(io.LimitReader(body, maxBody)).Decode(doc); err != nil {
		return &Fault{Code: "MalformedInput", Message: err.Error()}
	}
	return nil
}

// handle takes a request through the hook, the buckets and its action.
func (s *Server) handle(r *http.Request) reply {
	c := decode(r)
	if c == nil {
		f := Fault{Code: "InvalidAction", Message: "route53test does not implement " + r.Method + " " + r.URL.Path}
		return f.reply(Request{})
	}
	s.mu.Lock()
	s.counts.Requests[c.Action]++
	hook := s.intercept
	s.mu.Unlock()

	ctx := r.Context()
	fault := s.checkSigningTime(r)
	if hook != nil && fault == nil {
		fault = hook(ctx, c.Request)
		if err := ctx.Err(); err != nil && fault == nil {
			return reply{err: err}
		}
	}
	if fault == nil || fault.AfterApply {
		rep, refusal := s.run(ctx, c)
		fault = cmp.Or(fault, refusal)
		if fault == nil {
			return rep
		}
	}
	s.countFault(c, fault)
	return fault.reply(c.Request)
}

func (s *Server) run(ctx context.Context, c *call) (reply, *Fault) {
	refusal, cost := c.malformed, 0
	if refusal == nil && c.Action == ChangeResourceRecordSets {
		// An oversized batch may cost more than the bucket holds. It is charged
		// nothing, so that it hears why it fails and is not throttled for ever.
		refusal = s.checkRequest(c)
		if refusal == nil {
			for _, change := range c.Changes {
				cost += max(0, s.opts.ChangeCost(change))
			}
		}
	}
	switch {
	case !s.admit(c.Action, cost):
		return reply{}, &Fault{Code: codeThrottling}
	case refusal != nil:
		return reply{}, refusal
	case c.Action == ChangeResourceRecordSets:
		return s.write(ctx, c)
	}
	doc, refusal := s.read(c)
	if refusal != nil {
		return reply{}, refusal
	}
	return c.success(doc), nil
}

func (c *call) success(doc *responseXML) reply {
	return encode(http.StatusOK, string(c.Action)+"Response", doc)
}

func (s *Server) countFault(c *call, f *Fault) {
	if f.Disconnect {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case f.Code == codeThrottling:
		s.counts.Throttled++
	case c.Action == ChangeResourceRecordSets && !c.applied:
		s.counts.Rejected++
	}
}
