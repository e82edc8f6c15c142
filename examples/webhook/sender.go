package main

import (
	"errors"
	"mime"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// checkSender refuses what a web page can send to loopback, as the protocol has no
// authentication. A page can post a form or plain text there, and anything at all under a
// name of its own that it has pointed there.
func checkSender(r *http.Request, listen string) error {
	own, asked := hostOf(listen), hostOf(r.Host)
	isOnLoopback := own == "localhost" || net.ParseIP(own).IsLoopback()
	if isOnLoopback && asked != "localhost" && net.ParseIP(asked) == nil {
		return errors.New("on loopback the Host must be localhost or an address: use one in --webhook-provider-url")
	}
	if r.Method == http.MethodPost && canonicalType(r.Header.Get("Content-Type")) != canonicalType(mediaType) {
		return errors.New("nothing is written, as the Content-Type is not " + mediaType)
	}
	return nil
}

func hostOf(address string) string { return strings.ToLower((&url.URL{Host: address}).Hostname()) }

// canonicalType returns "" for text that is no media type.
func canonicalType(text string) string {
	name, parameters, err := mime.ParseMediaType(text)
	if err != nil {
		return ""
	}
	return mime.FormatMediaType(name, parameters)
}
