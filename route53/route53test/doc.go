// Package route53test is a strict simulator of the Route 53 HTTP API, for
// testing code that uses the real AWS SDK. It needs no account and, through
// [Server.Client], no socket or goroutine, so it also runs on the virtual clock
// of testing/synctest.
//
// A zone from [Server.CreateZone] has an SOA and an NS. After a CREATE of "www 60 A 192.0.2.1",
// [Server.Sets] returns that too, and a second CREATE is refused with InvalidChangeBatch.
//
// It follows AWS's documents and its users' reports, and has not been compared
// with the service itself. Its error messages are no more a contract than
// AWS's are.
//
// # What it enforces
//
//   - A batch is all or nothing, and is evaluated in order. An UPSERT deletes
//     before anything else runs and creates at its own position. A record set
//     appears once in a batch, or as a DELETE and then a CREATE.
//   - A request holds 1,000 values and 32,000 characters, an UPSERT counting
//     twice and an alias as one value. A set holds 400 values, a value 4,000
//     characters and a zone 10,000 sets.
//   - Values are stored as typed. A DELETE must repeat that spelling, and a
//     write that changes only the spelling succeeds and changes nothing.
//   - SVCB and HTTPS parameters go by name, never as keyNNNN.
//   - A CNAME stands alone and off the apex, and the apex keeps its SOA and NS.
//   - A name and type have one routing policy, one TTL if weighted, and one set
//     per region, location or failover role.
//   - An alias's target in the same zone exists by the time the alias is
//     created. Aliases and CNAMEs form no loop.
//   - Names are listed in lower case with octal escapes, in Route 53's order.
//   - Requests and changes draw on the account's token buckets.
//
// # Where AWS is silent
//
// The order of values does not matter to a DELETE. An UPSERT may switch between
// values and an alias, and a batch may upsert all weighted siblings to a new
// TTL, but an UPSERT may not change a routing policy. The zone's quota and loops
// are judged on a batch's result. A rejected batch uses up its tokens.
//
// # What it leaves out
//
// Signatures are not checked, but for their time with [Options.ClockOffset].
// Health checks, CIDR collections, location codes
// and alias targets outside the account's zones are taken on trust. IAM
// policies, protected record sets and guardrails other than ALIAS_TARGET_CHECK
// are a few lines each with [Server.Intercept].
package route53test
