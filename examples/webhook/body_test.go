package main

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestABodyOfEmptyItemsIsRefused(t *testing.T) {
	onSite(t, "", func(t *testing.T, s *site) {
		items := strings.Repeat("{},", maxEndpoints) + "{}"
		for _, r := range [][2]string{
			{"/records", `{"create": [` + items + `]}`},
			{"/adjustendpoints", "[" + items + "]"},
			{"/adjustendpoints", `[{"targets": [` + strings.Repeat(`"",`, maxCommas+1) + `""]}]`},
		} {
			reply := s.send(http.MethodPost, r[0], []byte(r[1]))
			assert.Equal(t, http.StatusInternalServerError, reply.Code)
			assert.Contains(t, reply.Body.String(), "more than 500000 endpoints")
		}
		assert.Equal(t, http.StatusNoContent, s.post(changes{Create: owned(hosts(0, 1)...)}))
	})
}

func TestAnAnswerThatWouldEndExternalDNSIsLogged(t *testing.T) {
	var text logbook
	log, large := &quietLog{Logger: slog.New(slog.NewTextHandler(&text, nil))}, []endpoint{{Name: strings.Repeat("x", 1<<20)}}
	writeJSON(httptest.NewRecorder(), slices.Repeat(large, 20), log)
	assert.Empty(t, text.String())
	writeJSON(httptest.NewRecorder(), slices.Repeat(large, 30), log)
	assert.Contains(t, text.String(), "--webhook-provider-max-body-size")
}
