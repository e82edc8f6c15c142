package route53

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// WriteJSON prints sets in the form that [ReadJSON] reads, in key order. If a
// set has no such form, it writes nothing.
func WriteJSON(w io.Writer, sets []changeset.RRSet) error {
	compact := fmt.Appendf(nil, `{%q:[`, setsField)
	sets = slices.SortedFunc(slices.Values(sets), func(a, b changeset.RRSet) int { return a.Key().Compare(b.Key()) })
	for i, set := range sets {
		out, err := ToSDK(set)
		if err != nil {
			return err
		}
		if i > 0 {
			compact = append(compact, ',')
		}
		compact = appendJSON(compact, reflect.ValueOf(out))
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, append(compact, "]}\n"...), "", "    "); err != nil {
		return err
	}
	_, err := indented.WriteTo(w)
	return err
}

// appendJSON is json.Marshal without the unset fields, which the SDK's types
// have no tags to omit.
func appendJSON(dst []byte, v reflect.Value) []byte {
	v = reflect.Indirect(v)
	if v.Kind() != reflect.Struct {
		value, _ := json.Marshal(v.Interface()) // strings, numbers and lists of them always marshal
		return append(dst, value...)
	}
	dst = append(dst, '{')
	for i := range v.NumField() {
		if field := v.Field(i); !field.IsZero() || field.Kind() == reflect.Bool {
			dst = appendJSON(fmt.Appendf(dst, "%q:", v.Type().Field(i).Name), field)
			dst = append(dst, ',')
		}
	}
	return append(bytes.TrimSuffix(dst, []byte(",")), '}')
}
