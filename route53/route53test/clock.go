package route53test

import (
	"fmt"
	"net/http"
	"time"
)

const (
	signingTimeLayout = "20060102T150405Z"
	maxClockSkew      = 5 * time.Minute
)

func (s *Server) now() time.Time { return time.Now().Add(s.opts.ClockOffset).UTC() }

// checkSigningTime refuses a request from a host whose clock is off.
func (s *Server) checkSigningTime(r *http.Request) *Fault {
	signedAt, err := time.Parse(signingTimeLayout, r.Header.Get("X-Amz-Date"))
	if s.opts.ClockOffset == 0 || err != nil || s.now().Sub(signedAt).Abs() <= maxClockSkew {
		return nil
	}
	return &Fault{
		Code:    "SignatureDoesNotMatch",
		Message: fmt.Sprintf("Signature not current: %s is too far from %s", signedAt.Format(signingTimeLayout), s.now().Format(signingTimeLayout)),
	}
}
