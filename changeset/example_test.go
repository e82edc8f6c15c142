package changeset_test

import (
	"fmt"
	"log"

	"github.com/dnsbatch/dnsbatch/changeset"
)

func ExampleNew() {
	set, err := changeset.New("WWW.Bücher.example", changeset.AAAA, 60, "2001:DB8:0::2", "2001:db8::1")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(set)
	// Output: www.xn--bcher-kva.example. AAAA 60 2001:db8::1, 2001:db8::2
}

func ExampleText() {
	set, err := changeset.Text("_dmarc.example.com", 300, `v=DMARC1; p="none"`)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(set.Values()[0])
	fmt.Println(set.Texts()[0])
	// Output:
	// "v=DMARC1; p=\"none\""
	// v=DMARC1; p="none"
}

func ExampleDiff() {
	current := []changeset.RRSet{
		changeset.Must(changeset.New("api.example.com", changeset.A, 60, "192.0.2.1")),
		changeset.Must(changeset.New("www.example.com", changeset.A, 60, "192.0.2.1")),
	}
	desired := []changeset.RRSet{
		changeset.Must(changeset.New("api.example.com", changeset.A, 60, "192.0.2.1", "192.0.2.2")),
		changeset.Must(changeset.New("www.example.com", changeset.CNAME, 60, "api.example.com")),
		changeset.Must(changeset.New("www.example.net", changeset.A, 60, "192.0.2.1")),
	}
	plan, err := changeset.Diff(changeset.MustParseName("example.com"), current, desired, changeset.Policy{Prune: &changeset.Prune{}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(plan)
	// Output:
	// ~ api.example.com. A
	//     + 192.0.2.2
	// - www.example.com. A TTL 60 192.0.2.1
	// + www.example.com. CNAME TTL 60 api.example.com.
	// ! www.example.net. A held: out of scope: it is outside the zone example.com.
}

func ExampleBuilder() {
	old := changeset.Must(changeset.New("api.example.com", changeset.A, 60, "192.0.2.1"))

	var edits changeset.Builder
	edits.Remove(old).Add(changeset.Must(changeset.New("api.example.com", changeset.A, 10, "192.0.2.1")))
	plan, err := edits.Diff(changeset.MustParseName("example.com"), []changeset.RRSet{old}, changeset.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(plan)
	// Output: ~ api.example.com. A TTL 60 -> 10
}

func ExampleSplit() {
	var desired []changeset.RRSet
	for n := range 2500 {
		desired = append(desired, changeset.Must(changeset.New(fmt.Sprintf("h%d.example.com", n), changeset.A, 60, "192.0.2.1")))
	}
	plan, err := changeset.Diff(changeset.MustParseName("example.com"), nil, desired, changeset.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	batches, held := changeset.Split(plan, changeset.Sizer{Limits: changeset.Cost{Records: 1000, Chars: 32000}}, nil)
	fmt.Println(len(batches), "batches,", len(held), "held")
	// Output: 3 batches, 0 held
}

func ExampleByZone() {
	parent, child := changeset.MustParseName("example.com"), changeset.MustParseName("app.example.com")
	sorted, _ := changeset.ByZone([]changeset.Name{parent, child}, []changeset.RRSet{
		changeset.Must(changeset.New("myapp.example.com", changeset.A, 60, "192.0.2.1")),
		changeset.Must(changeset.New("www.app.example.com", changeset.A, 60, "192.0.2.2")),
	})
	fmt.Println(sorted[parent])
	fmt.Println(sorted[child])
	// Output:
	// [myapp.example.com. A 60 192.0.2.1]
	// [www.app.example.com. A 60 192.0.2.2]
}

func ExampleZoneIndex() {
	index := changeset.NewZoneIndex(changeset.MustParseName("example.com"), changeset.Policy{})
	for _, set := range []changeset.RRSet{
		changeset.Must(changeset.New("www.example.com", changeset.A, 60, "192.0.2.1")),
		changeset.Must(changeset.New("lab.example.com", changeset.NS, 60, "ns.example.net")),
	} {
		index.Update(changeset.RRSet{}, set)
	}

	// A plan for x.lab must see the delegation above it, and need not see www.
	want := changeset.Must(changeset.New("x.lab.example.com", changeset.A, 60, "192.0.2.2"))
	fmt.Println(index.Around([]changeset.Name{want.Key().Name}, []changeset.RRSet{want}))
	// Output: [lab.example.com. NS 60 ns.example.net.]
}

func address(host, ip string) changeset.RRSet {
	return changeset.Must(changeset.New(host+".example.com", changeset.A, 60, ip))
}

// An owner creates freely, but does not touch a set that lacks its marker, even with a prune.
func ExamplePolicy() {
	current := []changeset.RRSet{address("mail", "192.0.2.25"), address("www", "192.0.2.9")}
	desired := []changeset.RRSet{address("api", "192.0.2.1"), address("www", "192.0.2.1")}
	policy := changeset.Policy{Owner: "cluster-a", Prune: &changeset.Prune{}}
	plan, err := changeset.Diff(changeset.MustParseName("example.com"), current, desired, policy)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(plan)
	// Output:
	// + api.example.com. A TTL 60 192.0.2.1
	// ! www.example.com. A held: not owned: it exists without a marker; adopt it to take it over
}

// A prune deletes what is in scope and not desired, unless that is all or too much of it.
func ExamplePrune() {
	current := []changeset.RRSet{address("a.dev", "192.0.2.1"), address("b.dev", "192.0.2.1"), address("www", "192.0.2.1")}
	dev := changeset.MustParseName("dev.example.com")
	policy := changeset.Policy{Prune: &changeset.Prune{}, Scope: func(key changeset.Key) bool { return key.Name.Within(dev) }}
	for _, desired := range [][]changeset.RRSet{current[:1], nil} {
		plan, err := changeset.Diff(changeset.MustParseName("example.com"), current, desired, policy)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(plan.Summary())
	}
	// Output:
	// 0 to create, 0 to update, 1 to delete
	// 0 to create, 0 to update, 0 to delete, 2 held
}

func ExampleMatchKeys() {
	isIgnored, err := changeset.MatchKeys(changeset.MustParseName("example.com"), "_acme-challenge*", "*.dev:A")
	if err != nil {
		log.Fatal(err)
	}
	policy := changeset.Policy{Scope: func(key changeset.Key) bool { return !isIgnored(key) }}
	fmt.Println(policy.Scope(address("www", "192.0.2.1").Key()), policy.Scope(address("a.dev", "192.0.2.1").Key()))
	// Output: true false
}

// Here www has something else, so api is not added either.
func ExampleBuilder_Together() {
	api, www := address("api", "192.0.2.1"), address("www", "192.0.2.1")
	edits := new(changeset.Builder).Add(api).Add(www).Together(api.Key(), www.Key())
	plan, err := edits.Diff(changeset.MustParseName("example.com"), []changeset.RRSet{address("www", "192.0.2.9")}, changeset.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Summary())
	// Output: 0 to create, 0 to update, 0 to delete, 2 held
}
