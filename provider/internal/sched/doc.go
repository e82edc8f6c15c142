// Package sched decides what to send to one zone next, and when. The client says what [Class] a
// reply has, and what follows for the write is decided here.
//
// A [Zone] is told what callers offer, how each request and read has ended, and what time it
// is. It answers with results, the next request or read, or a time to wake. It has no lock,
// clock, goroutine or I/O, so the same events always give the same run.
//
// A group is the changes that must land together. It moves between these states:
//
//	untried    its turn comes                        -> in flight     choose.go
//	suspect    its search has a turn                 -> in flight     choose.go
//	parked     its backoff is over, and the pace     -> in flight     park.go
//	           allows one more
//	in flight  the request lands                     -> done          reply.go
//	           it is throttled, or never arrives     -> as before     health.go
//	           a 5xx, a timeout or a lost reply      -> in doubt      doubt.go
//	           it is refused among others            -> suspect       refusal.go
//	           it is refused alone, or by name       -> parked, or done if that
//	                                                    is a conflict
//	           the zone is full                      -> untried       room.go
//	in doubt   a read shows the new sets             -> done          doubt.go
//	           it shows neither those nor the old    -> done
//	           it shows the old sets, or fails       -> untried, or parked if
//	                                                    it keeps being lost alone
//	any        it is withdrawn, or needs a group     -> done          zone.go
//	           that has not landed
//
// Only an offer that [Terms.Stands] waits while parked. Any other gets its result instead. A
// caller that plans again after a conflict counts its tries in a [Race].
//
// The zone moves between these:
//
//	healthy    a write gets no answer                -> paused        health.go
//	           many keys are refused, and none lands -> refusing      refusing.go
//	paused     a write is answered, or read to have  -> healthy
//	           landed
//	refusing   a write lands                         -> healthy
package sched
