package route53

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
)

const (
	changesField = "Changes"
	commentField = "Comment"
)

// ErrChangeBatch is the fault that [ReadJSON] finds in a file for [ReadChangeBatch].
var ErrChangeBatch = errors.New("this is a change batch, not a listing")

var errWholeRequest = errors.New(`this is a whole request, as for --cli-input-json; give only what is in its "ChangeBatch"`)

// A ChangeBatch is the sets of a file for "aws route53 change-resource-record-sets
// --change-batch", by their action.
type ChangeBatch struct {
	// Create, Upsert and Delete are each in the file's order.
	Create, Upsert, Delete []changeset.RRSet
	// Comment is the file's. It is not sent to Route 53.
	Comment string
}

// Edits returns the batch for provider.Client.PlanEdits. As on AWS, it lands whole or not at
// all, if it fits one request. A larger one is split under the limits. A change whose result
// is already there is no error.
func (b ChangeBatch) Edits() *changeset.Builder {
	edits := new(changeset.Builder).Atomic()
	for _, set := range b.Delete {
		edits.Remove(set)
	}
	for _, set := range b.Create {
		edits.Add(set)
	}
	for _, set := range b.Upsert {
		edits.Upsert(set)
	}
	return edits
}

// ReadChangeBatch is [ReadJSON] for a change batch. As on Route 53, a key can be changed
// only once, or be deleted and then written.
func ReadChangeBatch(zone changeset.Name, file zonefile.File, o *zonefile.Options) (ChangeBatch, error) {
	r := batchReader{jsonReader: jsonReader{zone: zone}, last: map[changeset.Key]types.ChangeAction{}}
	if err := r.read(file, o, func() error { return r.readObject(changesField, r.readChange, r.readComment) }); err != nil {
		return ChangeBatch{}, err
	}
	localiseAliases(zone, r.batch.Create, r.batch.Upsert)
	return r.batch, nil
}

type batchReader struct {
	jsonReader
	batch ChangeBatch
	// last has the latest action at each key.
	last map[changeset.Key]types.ChangeAction
}

func (r *batchReader) readComment(field string) error {
	if field != commentField {
		r.fault(r.decoder.InputOffset(), fmt.Errorf("unknown field %q", field))
		return r.decoder.Decode(new(json.RawMessage))
	}
	return r.decoder.Decode(&r.batch.Comment)
}

func (r *batchReader) readChange(raw []byte) error {
	var change types.Change
	if err := decodeStrictly(raw, &change, "a change"); err != nil {
		return err
	}
	list := r.listFor(change.Action)
	switch {
	case list == nil:
		return fmt.Errorf("the Action is %.64q, and must be CREATE, DELETE or UPSERT", change.Action)
	case change.ResourceRecordSet == nil:
		return errors.New("the change has no ResourceRecordSet")
	}
	set, err := r.convert(*change.ResourceRecordSet)
	if err != nil {
		return err
	}
	last, isRepeated := r.last[set.Key()]
	if isRepeated && (last != types.ChangeActionDelete || change.Action == last) {
		return fmt.Errorf("%s has %s after %s; give one change with all its values", set.Key(), change.Action, last)
	}
	r.last[set.Key()] = change.Action
	*list = append(*list, set)
	return nil
}

func (r *batchReader) listFor(action types.ChangeAction) *[]changeset.RRSet {
	switch action {
	case types.ChangeActionCreate:
		return &r.batch.Create
	case types.ChangeActionUpsert:
		return &r.batch.Upsert
	case types.ChangeActionDelete:
		return &r.batch.Delete
	}
	return nil
}
