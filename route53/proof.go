package route53

// The SDK takes any reply with a status of 2xx for a success, and leaves out what it
// does not find there. A proxy's own page would so be an empty zone, or an accepted write.

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

var (
	errForeignReply = errors.New("the reply is not Route 53's, and may be a proxy's")
	errIncomplete   = errors.New("the reply lacks what was asked for")
	errEndless      = fmt.Errorf("the reply is larger than %d MiB, which none of Route 53's is", maxReplySize>>20)
)

// maxReplySize is several times a page of 300 sets that each fill a request.
const maxReplySize = 64 << 20

// isRoute53s reports whether a reply is the XML document of the action, or of an error.
// It leaves the body to be read again.
func isRoute53s(reply *smithyhttp.Response, action string) (bool, error) {
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxReplySize+1))
	_ = reply.Body.Close() // it was only read
	if len(body) > maxReplySize {
		reply.Body = http.NoBody
		return false, errEndless
	}
	reply.Body = io.NopCloser(bytes.NewReader(body))
	if err != nil {
		return false, fmt.Errorf("reading the reply: %w", err)
	}
	root := rootElement(body)
	if reply.StatusCode >= http.StatusMultipleChoices {
		return root == "ErrorResponse" || root == "InvalidChangeBatch", nil
	}
	return root == action+"Response", nil
}

// rootElement returns "" if the document is no XML.
func rootElement(document []byte) string {
	decoder := xml.NewDecoder(bytes.NewReader(document))
	for {
		token, err := decoder.Token()
		if err != nil {
			return ""
		}
		if start, ok := token.(xml.StartElement); ok {
			return start.Name.Local
		}
	}
}

// isComplete reports whether the output of an action has the part that we use. A
// list is nil only if the reply had no element for it.
func isComplete(output any) bool {
	switch out := output.(type) {
	case *sdk.ListResourceRecordSetsOutput:
		return out.ResourceRecordSets != nil
	case *sdk.ChangeResourceRecordSetsOutput:
		return out.ChangeInfo != nil && aws.ToString(out.ChangeInfo.Id) != ""
	case *sdk.GetChangeOutput:
		return out.ChangeInfo != nil && out.ChangeInfo.Status != ""
	case *sdk.GetHostedZoneOutput:
		return out.HostedZone != nil
	case *sdk.GetHostedZoneLimitOutput:
		return out.Limit != nil
	case *sdk.ListHostedZonesOutput:
		return out.HostedZones != nil
	case *sdk.ListHostedZonesByNameOutput:
		return out.HostedZones != nil
	}
	return false
}
