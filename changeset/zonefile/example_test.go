package zonefile_test

import (
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
)

func ExampleRead() {
	const text = `$TTL 5m
@    MX     10 mail.example.com
www  CNAME  web
$GENERATE 1-2 web A 192.0.2.$
`
	files := []zonefile.File{{Name: "example.zone", Reader: strings.NewReader(text)}}
	sets, warnings, err := zonefile.Read(changeset.MustParseName("example.com"), files, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, set := range sets {
		fmt.Println(set)
	}
	for _, w := range warnings {
		fmt.Println(w)
	}
	// Output:
	// example.com. MX 300 10 mail.example.com.
	// www.example.com. CNAME 300 web.example.com.
	// web.example.com. A 300 192.0.2.1, 192.0.2.2
	// example.zone:2: "mail.example.com" has no final dot, and is read as if it had; BIND would read mail.example.com.example.com.
}

func ExampleReadFile() {
	sets, _, err := zonefile.ReadFile(changeset.MustParseName("example.com"), "testdata/small.zone", nil)
	if err != nil {
		log.Fatal(err) // one "file:line: cause" for each fault
	}
	for _, set := range sets {
		fmt.Println(set)
	}
	// Output:
	// example.com. A 3600 192.0.2.1
	// www.example.com. CNAME 3600 example.com.
}

func ExampleWrite() {
	sets := []changeset.RRSet{
		changeset.Must(changeset.New("www.example.com", changeset.A, 60, "192.0.2.1")),
		changeset.Must(changeset.Text("example.com", 300, "v=spf1 -all")),
	}
	if err := zonefile.Write(os.Stdout, changeset.MustParseName("example.com"), sets); err != nil {
		log.Fatal(err)
	}
	// Output:
	// ; dnsbatch export: it is whole only if its end line follows
	// $ORIGIN example.com.
	// example.com.	300	IN	TXT	"v=spf1 -all"
	// www.example.com.	60	IN	A	192.0.2.1
	// ; end of dnsbatch export
}

func ExampleUTF8() {
	savedOnWindows := strings.NewReader("\xff\xfe{\x00}\x00")
	text, err := io.ReadAll(zonefile.UTF8(savedOnWindows))
	fmt.Println(string(text), err)
	// Output: {} <nil>
}

func ExampleCheckTogether() {
	address := changeset.Must(changeset.New("www.example.com", changeset.A, 60, "192.0.2.1"))
	cname := changeset.Must(changeset.New("www.example.com", changeset.CNAME, 60, "lb.example.net"))
	fmt.Println(zonefile.CheckTogether(
		zonefile.Source{Name: "hosts.zone", Sets: []changeset.RRSet{address}},
		zonefile.Source{Name: "more.json", Sets: []changeset.RRSet{cname}},
	))
	// Output: more.json: www.example.com. has both A and CNAME records, but a CNAME must be alone; the other is in hosts.zone
}
