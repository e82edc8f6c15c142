package route53test

import (
	"bytes"
	"encoding/xml"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// The SDK's field names are the wire's element names, so its types serve here
// wherever they hold no list and no optional enumeration.

const (
	namespace = "https://route53.amazonaws.com/doc/2013-04-01/"
	requestID = "00000000-0000-4000-8000-000000000053"
)

type changeRequestXML struct {
	XMLName xml.Name `xml:"ChangeResourceRecordSetsRequest"`
	Comment *string  `xml:"ChangeBatch>Comment"`
	Changes []struct {
		Action            types.ChangeAction
		ResourceRecordSet setXML
	} `xml:"ChangeBatch>Changes>Change"`
}

func (doc *changeRequestXML) changes() []types.Change {
	changes := make([]types.Change, len(doc.Changes))
	for i, c := range doc.Changes {
		changes[i] = types.Change{Action: c.Action, ResourceRecordSet: new(c.ResourceRecordSet.sdk())}
	}
	return changes
}

type tagsRequestXML struct {
	XMLName xml.Name `xml:"ListTagsForResourcesRequest"`
	IDs     []string `xml:"ResourceIds>ResourceId"`
}

// setXML hides the SDK's fields that encoding/xml would get wrong.
type setXML struct {
	types.ResourceRecordSet
	Region          types.ResourceRecordSetRegion   `xml:",omitempty"`
	Failover        types.ResourceRecordSetFailover `xml:",omitempty"`
	ResourceRecords *valuesXML
}

type valuesXML struct{ ResourceRecord []types.ResourceRecord }

func toXML(set types.ResourceRecordSet) setXML {
	x := setXML{ResourceRecordSet: set, Region: set.Region, Failover: set.Failover}
	if set.ResourceRecords != nil {
		x.ResourceRecords = &valuesXML{set.ResourceRecords}
	}
	return x
}

func (x setXML) sdk() types.ResourceRecordSet {
	set := x.ResourceRecordSet
	set.Region, set.Failover = x.Region, x.Failover
	if x.ResourceRecords != nil {
		// An empty list must stay distinct from none: only the first is an error.
		set.ResourceRecords = append([]types.ResourceRecord{}, x.ResourceRecords.ResourceRecord...)
	}
	return set
}

// responseXML is the union of all successful responses; each action fills in
// its own fields.
type responseXML struct {
	ChangeInfo         *types.ChangeInfo
	ResourceRecordSets *setsXML
	HostedZone         *zoneXML
	HostedZones        *zonesXML
	DelegationSet      *delegationXML
	ResourceTagSet     *tagSetXML
	ResourceTagSets    *tagSetsXML
	Limit              *types.HostedZoneLimit
	Count              *int

	DNSName              string `xml:",omitempty"`
	HostedZoneID         string `xml:"HostedZoneId,omitempty"`
	Marker               string `xml:",omitempty"`
	IsTruncated          *bool
	NextRecordName       string       `xml:",omitempty"`
	NextRecordType       types.RRType `xml:",omitempty"`
	NextRecordIdentifier string       `xml:",omitempty"`
	NextDNSName          string       `xml:",omitempty"`
	NextHostedZoneID     string       `xml:"NextHostedZoneId,omitempty"`
	NextMarker           string       `xml:",omitempty"`
	MaxItems             int          `xml:",omitempty"`
}

type (
	setsXML    struct{ ResourceRecordSet []setXML }
	zonesXML   struct{ HostedZone []zoneXML }
	tagSetsXML struct{ ResourceTagSet []tagSetXML }
)

type zoneXML struct {
	ID                     string `xml:"Id"`
	Name                   domain
	CallerReference        string
	Private                bool `xml:"Config>PrivateZone"`
	ResourceRecordSetCount int
}

type delegationXML struct {
	NameServers []string `xml:"NameServers>NameServer"`
}

type tagSetXML struct {
	ResourceType types.TagResourceType
	ResourceID   string      `xml:"ResourceId"`
	Tags         []types.Tag `xml:"Tags>Tag"`
}

type errorXML struct {
	Type      string `xml:"Error>Type"`
	Code      string `xml:"Error>Code"`
	Message   string `xml:"Error>Message"`
	RequestID string `xml:"RequestId"`
}

type messagesXML struct {
	Messages  []string `xml:"Messages>Message"`
	RequestID string   `xml:"RequestId"`
}

func encode[T *responseXML | errorXML | messagesXML](status int, root string, doc T) reply {
	buf := bytes.NewBufferString(xml.Header)
	start := xml.StartElement{Name: xml.Name{Space: namespace, Local: root}}
	if err := xml.NewEncoder(buf).EncodeElement(doc, start); err != nil {
		return reply{status: http.StatusInternalServerError, body: []byte(err.Error())}
	}
	return reply{status: status, body: buf.Bytes()}
}
