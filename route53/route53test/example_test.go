package route53test_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/smithy-go"

	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

// Give a controller the simulator's client, break something, and see what the
// controller makes of it.
func Example() {
	srv := route53test.New(nil)
	zone := srv.CreateZone("example.com", nil)
	client := srv.Client(func(o *route53.Options) { o.Retryer = aws.NopRetryer{} })

	// The code under test.
	publish := func(ctx context.Context) error {
		_, err := client.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
			HostedZoneId: aws.String(zone),
			ChangeBatch: &types.ChangeBatch{Changes: []types.Change{{
				Action: types.ChangeActionCreate,
				ResourceRecordSet: &types.ResourceRecordSet{
					Name:            aws.String("*.Apps.example.com"),
					Type:            types.RRTypeA,
					TTL:             aws.Int64(60),
					ResourceRecords: []types.ResourceRecord{{Value: aws.String("192.0.2.1")}},
				},
			}}},
		})
		return err
	}

	// The first write lands, but its reply is lost.
	srv.Intercept(func(context.Context, route53test.Request) *route53test.Fault {
		return &route53test.Fault{Disconnect: true, AfterApply: true}
	})
	fmt.Println("failed:", publish(context.Background()) != nil)

	// So sending it again is a mistake.
	srv.Intercept(nil)
	if err, ok := errors.AsType[smithy.APIError](publish(context.Background())); ok {
		fmt.Println(err.ErrorMessage())
	}

	for _, set := range srv.Sets(zone) {
		fmt.Println(*set.Name, set.Type)
	}
	counts := srv.Counts()
	fmt.Println(counts.Accepted, "accepted,", counts.Rejected, "rejected")
	// Output:
	// failed: true
	// [Tried to create resource record set [name='\052.apps.example.com.', type='A'] but it already exists]
	// example.com. NS
	// example.com. SOA
	// \052.apps.example.com. A
	// 1 accepted, 1 rejected
}

// A hook can stand in for an IAM policy, here one that allows only TXT changes.
func ExampleServer_Intercept() {
	srv := route53test.New(nil)
	srv.Intercept(func(_ context.Context, r route53test.Request) *route53test.Fault {
		for _, change := range r.Changes {
			if change.ResourceRecordSet.Type != types.RRTypeTxt {
				return &route53test.Fault{Code: "AccessDenied"}
			}
		}
		return nil
	})
}
