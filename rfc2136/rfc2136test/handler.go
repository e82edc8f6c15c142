package rfc2136test

import (
	"context"
	"errors"
	"io"

	"github.com/miekg/dns"
)

// transferSize is small enough that modest zones take several messages.
const transferSize = 16 << 10

var errHangUp = errors.New("closing the connection on purpose")

// exchange is one request on its way to being answered.
type exchange struct {
	*request
	signer *signer
	hooks  *hooks
	out    io.Writer
}

// handle answers one message. An error ends the connection.
func (e *embedded) handle(ctx context.Context, out io.Writer, wire []byte) error {
	req, err := parseRequest(wire)
	if err != nil {
		return writeMessage(out, formatError(wire))
	}
	if req.msg.Response {
		return nil
	}
	if e.link != nil {
		e.catchUp()
		if reply, ok := e.link.forward(ctx, req, wire); ok {
			return writeMessage(out, reply)
		}
	}
	x := exchange{request: req, out: out, hooks: e.hooks}
	x.signer = verify(wire, req.msg.IsTsig(), e.cfg.client, e.cfg.admin)
	if x.signer.key == e.cfg.admin {
		x.hooks = &hooks{} // the test's own requests go unseen
	}

	fault := x.hooks.received(ctx, req)
	var res response
	switch {
	case fault.Drop:
		return errHangUp
	case x.signer.failure != 0:
		res.rcode = dns.RcodeNotAuth
	case isTSIGError(fault.Rcode):
		res.rcode, x.signer.failure = dns.RcodeNotAuth, fault.Rcode
	case fault.Rcode != 0 && fault.AfterApply:
		e.execute(x)
		res.rcode = fault.Rcode
	case fault.Rcode != 0 || fault.Ignore:
		res.rcode = fault.Rcode
	default:
		res = e.execute(x)
	}
	if req.isTransfer() && len(res.answer) > 0 {
		return x.stream(res.answer, fault)
	}
	return x.send(res, fault)
}

func (e *embedded) execute(x exchange) response {
	q := x.msg.Question[0]
	switch {
	case !x.isUpdate() && x.msg.Opcode != dns.OpcodeQuery:
		return response{rcode: dns.RcodeNotImplemented}
	case x.isUpdate() && q.Qtype != dns.TypeSOA:
		return response{rcode: dns.RcodeFormatError}
	case x.op != Query && (x.name != e.cfg.zone || q.Qclass != dns.ClassINET):
		return response{rcode: dns.RcodeNotAuth}
	case x.isUpdate() && e.link != nil && e.link.forwards:
		return response{rcode: dns.RcodeServerFailure} // the primary's reply did not come
	case x.isUpdate() && e.link != nil:
		return response{rcode: dns.RcodeRefused}
	case x.isUpdate():
		return response{rcode: e.update(x)}
	case x.isTransfer():
		return e.transfer(x)
	case q.Qclass != dns.ClassINET && q.Qclass != dns.ClassANY:
		return response{rcode: dns.RcodeRefused}
	}
	e.zoneMu.RLock()
	defer e.zoneMu.RUnlock()
	return e.zone.query(x.name, q.Qtype)
}

func (e *embedded) permits(x exchange, clientDenied bool) bool {
	isClient := x.signer.key == e.cfg.client || e.cfg.allowUnsigned && x.signer.request == nil
	return x.signer.key == e.cfg.admin || isClient && !clientDenied
}

func (e *embedded) update(x exchange) int {
	observe := x.hooks.observer()
	var snapshot []record
	e.zoneMu.Lock()
	rcode := e.zone.update(x.answer, x.authority, e.permits(x, e.cfg.denyUpdate))
	if observe != nil && x.op == Update && rcode == dns.RcodeSuccess {
		snapshot = e.zone.all()
	}
	e.zoneMu.Unlock()
	if snapshot != nil {
		observe(lines(snapshot))
	}
	return rcode
}

func (e *embedded) transfer(x exchange) response {
	e.zoneMu.RLock()
	defer e.zoneMu.RUnlock()
	switch {
	case !e.permits(x, e.cfg.denyTransfer):
		return response{rcode: dns.RcodeRefused}
	case x.op == AXFR:
		return response{answer: e.zone.axfr()}
	case len(x.authority) != 1 || x.authority[0].key() != e.zone.soa().key() || !x.authority[0].storable():
		return response{rcode: dns.RcodeFormatError}
	}
	return response{answer: e.zone.ixfr(x.authority[0].serial())}
}

// stream sends a transfer, with the fault applied to its tail.
func (x exchange) stream(records []record, fault Fault) error {
	sound := min(max(fault.After, 0), len(records)-1)
	if err := x.sendRecords(records[:sound], Fault{}); err != nil {
		return err
	}
	return x.sendRecords(records[sound:], fault)
}

func (x exchange) sendRecords(records []record, fault Fault) error {
	for len(records) > 0 {
		n := fitting(records, transferSize)
		if !fault.LoseReply {
			x.hooks.transferred(n) // first, so that a client that has them finds them counted
		}
		if err := x.send(response{authoritative: true, answer: records[:n]}, fault); err != nil {
			return err
		}
		records = records[n:]
	}
	return nil
}

func (x exchange) send(res response, fault Fault) error {
	if fault.LoseReply {
		return errHangUp
	}
	// Signing moves the MAC chain on, so keep its state for a second try.
	before := *x.signer
	wire, err := x.signer.pack(x.reply(res), fault)
	if err != nil || len(wire) > dns.MaxMsgSize {
		if wire, err = before.pack(x.reply(response{rcode: dns.RcodeServerFailure}), fault); err != nil {
			return err
		}
		return errors.Join(writeMessage(x.out, wire), errHangUp)
	}
	return writeMessage(x.out, wire)
}

func (x exchange) reply(res response) *dns.Msg {
	m := new(dns.Msg).SetRcode(&x.msg, res.rcode)
	m.Authoritative, m.Compress = res.authoritative, true
	m.Answer, m.Ns, m.Extra = opaque(res.answer), opaque(res.authority), opaque(res.additional)
	if x.msg.IsEdns0() != nil || res.rcode > 0xF { // the high bits of an rcode travel in OPT
		m.SetEdns0(dns.DefaultMsgSize, false)
	}
	return m
}
