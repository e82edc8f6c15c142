// Package kops puts kops' dnsprovider interfaces over an account, on any backend.
package kops

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"k8s.io/kops/dnsprovider/pkg/dnsprovider"
	"k8s.io/kops/dnsprovider/pkg/dnsprovider/rrstype"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/account"
)

// New returns a provider for kops. Its reads take no context there, so they get ctx.
func New(ctx context.Context, a *account.Account) dnsprovider.Interface { return zones{ctx, a} }

type zones struct {
	ctx     context.Context
	account *account.Account
}

func (z zones) Zones() (dnsprovider.Zones, bool)             { return z, true }
func (zones) Add(dnsprovider.Zone) (dnsprovider.Zone, error) { return nil, errors.ErrUnsupported }
func (zones) New(string) (dnsprovider.Zone, error)           { return nil, errors.ErrUnsupported }
func (zones) Remove(dnsprovider.Zone) error                  { return errors.ErrUnsupported }

func (z zones) List() ([]dnsprovider.Zone, error) {
	listed, err := z.account.List(z.ctx)
	all := make([]dnsprovider.Zone, len(listed))
	for i, found := range listed {
		client, bad := z.account.Client(found)
		all[i], err = zone{z.ctx, client, found.ID}, errors.Join(err, bad)
	}
	return all, err
}

// A zone is its own list of record sets too.
type zone struct {
	ctx    context.Context
	client *provider.Client
	id     string
}

func (z zone) Name() string                                               { return z.client.Zone().String() }
func (z zone) ID() string                                                 { return z.id }
func (z zone) Zone() dnsprovider.Zone                                     { return z }
func (z zone) ResourceRecordSets() (dnsprovider.ResourceRecordSets, bool) { return z, true }
func (z zone) StartChangeset() dnsprovider.ResourceRecordChangeset        { return &edits{zone: z} }

func (z zone) List() ([]dnsprovider.ResourceRecordSet, error) {
	sets, err := z.client.List(z.ctx)
	records := make([]dnsprovider.ResourceRecordSet, len(sets))
	for i, set := range sets {
		key := set.Key()
		records[i] = &record{key.Name.String(), set.Values(), int64(set.TTL()), rrstype.RrsType(key.Type.String()), set}
	}
	return records, err
}

func (z zone) Get(name string) ([]dnsprovider.ResourceRecordSet, error) {
	wanted, err := changeset.ParseName(name)
	if err != nil {
		return nil, err
	}
	all, err := z.List()
	return slices.DeleteFunc(all, func(r dnsprovider.ResourceRecordSet) bool { return r.Name() != wanted.String() }), err
}

func (zone) New(name string, values []string, ttl int64, t rrstype.RrsType) dnsprovider.ResourceRecordSet {
	return &record{name: name, values: values, ttl: ttl, typ: t}
}

type record struct {
	name   string
	values []string
	ttl    int64
	typ    rrstype.RrsType
	// listed has what kops cannot see, such as an alias's target, so that a removal matches.
	listed changeset.RRSet
}

func (r *record) Name() string          { return r.name }
func (r *record) Rrdatas() []string     { return r.values }
func (r *record) Ttl() int64            { return r.ttl }
func (r *record) Type() rrstype.RrsType { return r.typ }

func setOf(r dnsprovider.ResourceRecordSet) (changeset.RRSet, error) {
	if ours, ok := r.(*record); ok && !ours.listed.IsZero() {
		return ours.listed, nil
	}
	t, err := changeset.ParseType(string(r.Type()))
	if err != nil || r.Ttl() < 0 || r.Ttl() > math.MaxInt32 {
		return changeset.RRSet{}, fmt.Errorf("%s: the type %q or the TTL %d is not valid", r.Name(), r.Type(), r.Ttl())
	}
	return changeset.New(r.Name(), t, uint32(r.Ttl()), r.Rrdatas()...)
}

type edits struct {
	zone    zone
	builder changeset.Builder
	count   int
	// invalid has the records that were left out. They do not stop the others.
	invalid error
}

type (
	recordSet = dnsprovider.ResourceRecordSet
	changes   = dnsprovider.ResourceRecordChangeset
)

func (e *edits) Add(r recordSet) changes                            { return e.edit(e.builder.Add, r) }
func (e *edits) Remove(r recordSet) changes                         { return e.edit(e.builder.Remove, r) }
func (e *edits) Upsert(r recordSet) changes                         { return e.edit(e.builder.Upsert, r) }
func (e *edits) IsEmpty() bool                                      { return e.count == 0 }
func (e *edits) ResourceRecordSets() dnsprovider.ResourceRecordSets { return e.zone }

func (e *edits) edit(verb func(changeset.RRSet) *changeset.Builder, r recordSet) changes {
	e.count++
	if set, err := setOf(r); err != nil {
		e.invalid = errors.Join(e.invalid, err)
	} else {
		verb(set)
	}
	return e
}

func (e *edits) Apply(ctx context.Context) error {
	plan, err := e.zone.client.PlanEdits(ctx, &e.builder, changeset.Policy{})
	if err == nil {
		_, err = e.zone.client.Apply(ctx, plan, nil)
	}
	return errors.Join(e.invalid, err)
}
