package route53test

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// changeInfo is what GetChange remembers of a write.
type changeInfo struct {
	id        string
	comment   *string
	submitted time.Time
}

func (c changeInfo) describe(status types.ChangeStatus) *responseXML {
	return &responseXML{ChangeInfo: &types.ChangeInfo{
		Id:          new("/change/" + c.id),
		Status:      status,
		SubmittedAt: new(c.submitted.UTC().Truncate(time.Millisecond)),
		Comment:     c.comment,
	}}
}

// write answers a ChangeResourceRecordSets request that has been admitted.
func (s *Server) write(ctx context.Context, c *call) (reply, *Fault) {
	z, fault := s.claim(c.ZoneID)
	if fault != nil {
		return reply{}, fault
	}
	info, fault := s.applyAndObserve(z, c)
	if s.opts.ProcessingTime > 0 {
		timer := time.NewTimer(s.opts.ProcessingTime)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
			return reply{err: ctx.Err()}, nil
		}
	}
	if fault != nil {
		return reply{}, fault
	}
	return c.success(info.describe(types.ChangeStatusPending)), nil
}

// claim makes a zone busy for the processing time, unless it is busy already.
func (s *Server) claim(id string) (*zone, *Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	z, fault := s.zone(id)
	if fault != nil || s.opts.ProcessingTime <= 0 {
		return z, fault
	}
	now := time.Now()
	if now.Before(z.busyUntil) {
		return nil, &Fault{Code: codeBusy}
	}
	z.busyUntil = now.Add(s.opts.ProcessingTime)
	return z, nil
}

func (s *Server) applyAndObserve(z *zone, c *call) (changeInfo, *Fault) {
	z.writing.Lock()
	defer z.writing.Unlock()

	s.mu.Lock()
	info, fault := s.apply(z, c)
	observer := s.observe
	s.mu.Unlock()

	if fault == nil && observer != nil {
		observer(c.Request)
	}
	return info, fault
}

func (s *Server) apply(z *zone, c *call) (changeInfo, *Fault) {
	b := batch{draft: z.draft(), account: s.zones}
	b.run(c.Changes)
	if len(b.problems) > 0 {
		return changeInfo{}, invalidBatch(b.problems...)
	}
	b.commit()
	c.applied = true
	s.counts.Accepted++
	info := changeInfo{id: fmt.Sprintf("C%013d", len(s.changes)+1), comment: c.comment, submitted: time.Now()}
	s.changes[info.id] = info
	return info, nil
}
