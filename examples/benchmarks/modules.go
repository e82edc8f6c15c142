package main

import (
	"context"
	"slices"
	"strings"
)

// measureModules counts the modules that importing a package links.
func measureModules(ctx context.Context, _ sizes) (findings, error) {
	// The library's own go.mod decides, as the peers could raise versions in this one.
	library, err := libraryDir(ctx)
	if err != nil {
		return findings{}, err
	}
	t := table{
		title:  "Modules linked",
		note:   "By a program that imports only this package, its own module included, from `go list -deps`.",
		header: []string{"Package", "Modules", "From AWS"},
	}
	addRow := func(dir, pkg string) (all, fromAWS int, err error) {
		modules, err := linkedModules(ctx, dir, pkg)
		for _, module := range modules {
			if strings.HasPrefix(module, "github.com/aws/") {
				fromAWS++
			}
		}
		t.add("`"+pkg+"`", count(len(modules)), count(fromAWS))
		return len(modules), fromAWS, err
	}

	withRoute53, _, err := addRow(library, libraryModule+"/route53")
	if err != nil {
		return findings{}, err
	}
	strays := 0
	for _, pkg := range []string{"changeset", "provider", "rfc2136"} {
		_, fromAWS, err := addRow(library, libraryModule+"/"+pkg)
		if err != nil {
			return findings{}, err
		}
		strays += fromAWS
	}
	for _, pkg := range []string{"sigs.k8s.io/external-dns/provider/aws", "github.com/libdns/route53"} {
		if _, _, err := addRow("", pkg); err != nil {
			return findings{}, err
		}
	}
	return findings{tables: []table{t}, targets: []target{
		atMost("Modules linked by a program that imports `route53`", float64(withRoute53), 12, ""),
		{"AWS modules linked by `changeset`, `provider` and `rfc2136`", count(strays), "none", strays == 0},
	}}, nil
}

func linkedModules(ctx context.Context, dir, pkg string) ([]string, error) {
	listing, err := output(ctx, dir, "go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", pkg)
	modules := strings.Fields(listing)
	slices.Sort(modules)
	return slices.Compact(modules), err
}
