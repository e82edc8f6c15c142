package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

const (
	maxBodySize = 64 << 20
	// A real request reaches the size first. These stop one of empty items, which would take
	// fifty times its size in memory.
	maxEndpoints, maxCommas = 500_000, 8_000_000
	// From v0.23 external-dns exits on a larger answer, unless it is told otherwise.
	maxAnswerSize = 32 << 20
)

func writeJSON[T domainFilter | []endpoint](reply http.ResponseWriter, document T, log *quietLog) {
	body, _ := json.Marshal(document) // it has only strings and numbers
	if len(body) > maxAnswerSize/10*9 {
		log.warnOnce("an answer is near or past the 32 MiB at which external-dns exits: raise its --webhook-provider-max-body-size",
			"MiB", fmt.Sprint(len(body)>>20))
	}
	reply.Header().Set("Content-Type", mediaType)
	_, _ = reply.Write(body) // it fails only if the caller has gone
}

// readJSON takes a field that it does not know, as a later external-dns may add some, and logs it.
func readJSON[T changes | []endpoint](reply http.ResponseWriter, r *http.Request, log *quietLog) (document T, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(reply, r.Body, maxBodySize))
	if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
		return document, fmt.Errorf("nothing is written, as the body is larger than %d MiB", maxBodySize>>20)
	}
	if hasTooManyItems(body) {
		return document, fmt.Errorf("nothing is written, as the body has more than %d endpoints or %d values", maxEndpoints, maxCommas)
	}
	if err == nil {
		err = json.Unmarshal(body, &document)
	}
	if err != nil {
		return document, fmt.Errorf("nothing is written, as the body is not the JSON of the protocol: %w", err)
	}
	strict := json.NewDecoder(bytes.NewReader(body))
	strict.DisallowUnknownFields()
	if unknown := strict.Decode(new(T)); unknown != nil {
		log.warnOnce("ignoring a field of a request", "request", r.Pattern, "error", unknown.Error())
	}
	return document, nil
}

// hasTooManyItems counts the endpoints as empty structs, which take no memory.
func hasTooManyItems(body []byte) bool {
	if commas := bytes.Count(body, []byte(",")); commas < maxEndpoints || commas > maxCommas {
		return commas > maxCommas
	}
	var list []struct{}
	var c struct{ Create, UpdateOld, UpdateNew, Delete []struct{} }
	_, _ = json.Unmarshal(body, &list), json.Unmarshal(body, &c) // the real decoding reports any error
	return len(list)+len(c.Create)+len(c.UpdateOld)+len(c.UpdateNew)+len(c.Delete) > maxEndpoints
}
