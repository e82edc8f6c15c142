package route53test

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
)

// Fault is a failure for a hook to inject; see [Server.Intercept]. The zero
// Fault is a bare 500.
type Fault struct {
	// Code is the error code, such as "Throttling", "PriorRequestNotComplete",
	// "InvalidChangeBatch" or "AccessDenied". With no Code the reply is not an
	// AWS error document: its body is just Message. With a Status of 200 or 403,
	// say, that is a proxy's own page.
	Code string
	// Message is sent as it is. For Throttling, PriorRequestNotComplete,
	// NoSuchHostedZone and AccessDenied it defaults to Route 53's own text.
	Message string
	// Messages, if not empty, sends the rarer wire form of InvalidChangeBatch,
	// which lists its problems one by one, in place of Code and Message.
	Messages []string
	// Status is the HTTP status. The default is the one that goes with Code.
	Status int
	// Disconnect breaks the connection instead of answering.
	Disconnect bool
	// AfterApply lets the request run as usual and spoils only its reply. Without
	// it the request has no effect and takes no tokens.
	AfterApply bool
}

const (
	codeThrottling   = "Throttling"
	codeBusy         = "PriorRequestNotComplete"
	codeInvalidBatch = "InvalidChangeBatch"
	codeInvalidInput = "InvalidInput"
	codeNoZone       = "NoSuchHostedZone"
	codeDenied       = "AccessDenied"
)

func invalidInput(message string) *Fault {
	return &Fault{Code: codeInvalidInput, Message: message}
}

func invalidBatch(problems ...string) *Fault {
	return &Fault{Code: codeInvalidBatch, Message: "[" + strings.Join(problems, ", ") + "]"}
}

func noSuchZone(id string) *Fault {
	return &Fault{Code: codeNoZone, Message: "No hosted zone found with ID: " + id}
}

func (f *Fault) status() int {
	switch {
	case f.Status >= 200 && f.Status <= 599:
		return f.Status
	case len(f.Messages) > 0:
		return http.StatusBadRequest
	case f.Code == "", f.Code == "InternalFailure":
		return http.StatusInternalServerError
	case f.Code == "ServiceUnavailable":
		return http.StatusServiceUnavailable
	case strings.HasPrefix(f.Code, "NoSuch"):
		return http.StatusNotFound
	case f.Code == codeDenied, f.Code == "InvalidClientTokenId", f.Code == "SignatureDoesNotMatch", f.Code == "ExpiredToken":
		return http.StatusForbidden
	}
	return http.StatusBadRequest
}

func usualMessage(code string, req Request) string {
	switch code {
	case codeThrottling:
		return "Rate exceeded"
	case codeBusy:
		return "The request was rejected because Route 53 was still processing a prior request."
	case codeNoZone:
		return noSuchZone(req.ZoneID).Message
	case codeDenied:
		return fmt.Sprintf("User: arn:aws:iam::123456789012:user/test is not authorized to perform: route53:%s on resource: arn:aws:route53:::hostedzone/%s",
			req.Action, cmp.Or(req.ZoneID, "*"))
	}
	return ""
}

// reply renders f as the answer to req.
func (f *Fault) reply(req Request) reply {
	switch {
	case f.Disconnect:
		return reply{err: errDisconnected}
	case len(f.Messages) > 0:
		return encode(f.status(), codeInvalidBatch, messagesXML{Messages: f.Messages, RequestID: requestID})
	case f.Code == "":
		return reply{status: f.status(), body: []byte(f.Message)}
	}
	doc := errorXML{Type: "Sender", Code: f.Code, Message: cmp.Or(f.Message, usualMessage(f.Code, req)), RequestID: requestID}
	if f.status() >= http.StatusInternalServerError {
		doc.Type = "Receiver"
	}
	return encode(f.status(), "ErrorResponse", doc)
}
