module github.com/dnsbatch/dnsbatch/examples/interop/kops

go 1.27.3

require (
	github.com/dnsbatch/dnsbatch v0.0.0-00010101000000-000000000000
	github.com/stretchr/testify v1.12.1
	k8s.io/kops v1.37.0
)

require (
	github.com/aws/aws-sdk-go-v2 v1.49.0 // indirect
	github.com/aws/aws-sdk-go-v2/internal/configsources v1.5.15 // indirect
	github.com/aws/aws-sdk-go-v2/internal/endpoints/v2 v2.8.15 // indirect
	github.com/aws/aws-sdk-go-v2/service/route53 v1.73.0 // indirect
	github.com/aws/smithy-go v1.28.11 // indirect
	github.com/go-logr/logr v1.4.4 // indirect
	github.com/miekg/dns v1.1.73 // indirect
	go.yaml.in/yaml/v3 v3.0.5 // indirect
	golang.org/x/net v0.64.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
	golang.org/x/text v0.44.0 // indirect
	golang.org/x/time v0.16.0 // indirect
	k8s.io/klog/v2 v2.140.0 // indirect
)

replace github.com/dnsbatch/dnsbatch => ../../..
