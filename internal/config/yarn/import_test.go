package yarn

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"example.com/allot/internal/config"
)

// capacityXML writes each key=value on a line of its own, starting with line 2.
func capacityXML(properties ...string) string {
	text := "<configuration>\n"
	for _, property := range properties {
		if name, value, _ := strings.Cut(property, "="); property[0] != '<' {
			property = fmt.Sprintf("<property><name>%s%s</name><value>%s</value></property>", capacityPrefix, name, value)
		}
		text += property + "\n"
	}
	return text + "</configuration>\n"
}

func fairXML(lines ...string) string {
	return "<allocations>\n" + strings.Join(lines, "\n") + "\n</allocations>\n"
}

// importCase says what the result holds and lacks. A line of YAML is written after the
// keys above it, less "queues", as in "root/a/min: 40%". A note is written as it is printed.
type importCase struct {
	name, xml  string
	has, lacks []string
}

func flatten(yaml []byte, notes []Note) string {
	var flat strings.Builder
	var keys []string
	for line := range strings.Lines(string(yaml)) {
		text := strings.TrimLeft(line, " ")
		keys = append(keys[:(len(line)-len(text))/2], strings.TrimSuffix(text, ":\n"))
		flat.WriteString(strings.TrimSpace(strings.ReplaceAll(strings.Join(keys, "/"), "/queues/", "/")) + "\n")
	}
	for _, note := range notes {
		flat.WriteString(strings.ReplaceAll(note.String(), capacityPrefix, "") + "\n")
	}
	return flat.String()
}

func runCases(t *testing.T, cases []importCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			yaml, notes, err := Import("f.xml", []byte(c.xml))
			if err != nil {
				t.Fatal(err)
			}
			got := flatten(yaml, notes)
			for _, want := range c.has {
				if !strings.Contains(got, want) {
					t.Errorf("lacks %q", want)
				}
			}
			for _, unwanted := range c.lacks {
				if strings.Contains(got, unwanted) {
					t.Errorf("has %q", unwanted)
				}
			}
			if t.Failed() {
				t.Log(got)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	one := func(more ...string) string {
		return capacityXML(append([]string{"root.queues=a", "root.a.capacity=100"}, more...)...)
	}
	policy := func(rules string) string { return fairXML("<queuePlacementPolicy>", rules, "</queuePlacementPolicy>") }
	manyWeights := []string{"root.queues=a", "root.a.capacity=1w", "root.a.queues=q"}
	for i := range 1000 {
		manyWeights[2] += fmt.Sprint(",q", i)
		manyWeights = append(manyWeights, fmt.Sprintf("root.user-settings.u%d.weight=1", i))
	}
	for _, c := range [][2]string{
		{"", "line 1: the file is not XML"},
		{"root:\n  queues: {a: }", "the file is not XML"},
		{"<a>\n<b></a>", "line 2: invalid XML"},
		{"\n<html/>", "line 2: <html>: expected <configuration>"},
		{"<allocations/>\n<allocations/>", "line 2: invalid XML: a second top element"},
		{strings.Repeat("<a>", 100), "64 levels"},
		{strings.Repeat(" ", MaxBytes+1), "limit of 16 MiB"},
		{`<?xml version="1.0" encoding="x"?><allocations/>`, "unknown encoding"},
		{`<!DOCTYPE a [<!ENTITY e SYSTEM "other.xml">]>` + fairXML("&e;"), "line 2: invalid XML: invalid character entity &e;"},
		{one(`<include xmlns="http://www.w3.org/2001/XInclude" href="other.xml"/>`), "line 4: XInclude is not followed"},
		{capacityXML(), "line 1: root: has no queues"},
		{capacityXML("root.queues=a,b", "root.a.capacity=50", "root.b.capacity=49.9"), "line 2: " + capacityPrefix + "root.queues: the capacities of these queues add up to 99.9, not 100"},
		{capacityXML("root.queues=a,b", "root.a.capacity=50", "root.b.capacity=1w"), "mix percentages"},
		{capacityXML("root.queues=a", "root.a.capacity=[memory=1]", "root.a.queues=b", "root.a.b.capacity=[memory=2]"), "add up to 2 MB"},
		{one("root.a.queues=b", "root.a.b.capacity=[memory=2]"), "must both give amounts"},
		{capacityXML("root.queues=a b"), "cannot name a queue"},
		{capacityXML("root.queues=root", "root.root.capacity=100"), "line 2: root.root: allot cannot take this"},
		{one("root.a.maximum-capacity=NaN"), "line 4: " + capacityPrefix + `root.a.maximum-capacity: "NaN" is not a number`},
		{one("root.a.capacity=101"), "from 0 to 100"},
		{one("root.a.state=off"), "RUNNING or STOPPED"},
		{one("root.state=STOPPED", "root.a.state=RUNNING"), "line 5"},
		{one("root.ordering-policy=fair"), "for a parent queue"},
		{one("root.a.user-settings.u.weight=2"), "from 0 to 100 ÷"},
		{one("root.a.accessible-node-labels=x", "root.a.queues=b", "root.a.b.capacity=100", "root.a.b.accessible-node-labels=y"), `no access to the label "y"`},
		{one("queue-mappings=u:bo:b"), `"b" is neither a leaf`},
		{one("queue-mappings=u:%user:a.%user"), `"a.%user" is neither a leaf`},
		{one("queue-mappings=bo:a"), "not of the form"},
		{one("root.a.state=${env.STATE}"), "${env.STATE} is not set in this file"},
		{one("root.a.state=${" + capacityPrefix + "root.a.state}"), "refer to each other"},
		{capacityXML(manyWeights...), "pass the limit of 500000"},
		{fairXML(`<queue name="a.b"/>`), "line 2: root.a.b"},
		{fairXML(`<queue name="root"/>`, `<queue name="a"/>`), "must be inside it"},
		{fairXML(`<queue name="a">`, `<minResources>10 mb</minResources></queue>`), "line 3: root.a <minResources>: unreadable"},
		{fairXML(`<queue name="a"><maxResources>vcores=2, memory-mb=5%</maxResources></queue>`), "unreadable"},
		{fairXML(`<queue name="a" type="parent"><reservation/></queue>`), "cannot have a reservation"},
		{fairXML(`<queue name="a"><maxAMShare>0.1</maxAMShare><queue name="b"/></queue>`), "a parent queue cannot have a maxAMShare"},
		{fairXML("<defaultQueueSchedulingPolicy>fifo</defaultQueueSchedulingPolicy>"), "cannot be the default"},
		{policy(`<rule name="user"/><rule name="default"/>`), "never be reached"},
		{policy(`<rule name="specified"/>`), "line 3: rule specified: the last rule must be terminal"},
		{policy(`<rule name="nestedUserQueue"/>`), "needs a rule inside"},
	} {
		if _, _, err := Import("f.xml", []byte(c[0])); err == nil || !strings.HasPrefix(err.Error(), "f.xml: ") || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.200s\ngot %v\nwant %s", c[0], err, c[1])
		}
	}
}

func TestEveryMistakeIsListedOnce(t *testing.T) {
	for xml, want := range map[string][]string{
		capacityXML("root.queues=a,b", "root.a.capacity=sixty", "root.b.capacity=40", "root.b.queues=x", "root.b.x.capacity=90",
			"root.b.x.state=off", "queue-mappings=u:bo:nowhere,g:ops"): {
			`line 3: root.a.capacity: "sixty" is not a number`, "line 5: root.b.queues: the capacities of these queues add up to 90",
			"line 7: root.b.x.state", `line 8: queue-mappings: "g:ops" is not of the form`, `line 8: queue-mappings: u:bo:nowhere: "nowhere" is neither`,
		},
		fairXML(`<queue name="a.b"><weight>x</weight></queue>`, `<queue name="c"><minResources>1</minResources></queue>`,
			`<queuePlacementPolicy><rule name="nobody"/><rule name="default"/></queuePlacementPolicy>`): {
			"line 2: root.a.b: ", "line 2: root.a.b <weight>", "line 3: root.c <minResources>", "line 4: rule nobody",
		},
	} {
		_, _, err := Import("f.xml", []byte(xml))
		got := strings.Split(strings.ReplaceAll(fmt.Sprint(err), capacityPrefix, ""), "\n")
		if !slices.EqualFunc(got, want, func(line, start string) bool { return strings.HasPrefix(line, "f.xml: "+start) }) {
			t.Errorf("got\n%v\nwant lines that start %q", err, want)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	names := []string{"yes", "2024", "007", "1e3", "null", "~", "a:b", "#a", "*", "<<", "-", "50%", "it's", `a"\`, "[x]", "é", "_1", "a\u200bb"}
	var lines, want []string
	for _, name := range names {
		escaped := strings.NewReplacer("<", "&lt;", `"`, "&quot;").Replace(name)
		lines = append(lines, `<queue name="`+escaped+`"><aclSubmitApps>x`+escaped+`</aclSubmitApps></queue>`)
		want = append(want, "root."+name)
	}
	yaml, _, err := Import("f.xml", []byte(fairXML(append(lines, `<user name="a: b"><maxRunningApps>1</maxRunningApps></user>`)...)))
	if err != nil {
		t.Fatal(err)
	}
	read, err := config.Parse("yaml", yaml)
	if err != nil || !slices.Equal(read.Leaves(), slices.Sorted(slices.Values(want))) || read.Users["a: b"].MaxRunningApps == nil {
		t.Errorf("%v\n%s", err, yaml)
	}
}

func TestNotesCannotDriveATerminal(t *testing.T) {
	if got, want := (Note{3, "a\u009b\nb", `"x"`}).String(), `line 3: a\u009b\nb: "x"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEncodings(t *testing.T) {
	text := fairXML(`<queue name="é"/>`, "<unknown/>")
	declared := func(name string) string { return `<?xml version="1.0" encoding="` + name + `"?>` + text }
	latin, _ := charmap.ISO8859_1.NewEncoder().String(declared("ISO-8859-1"))
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(declared("UTF-16"))
	var cases []importCase
	for name, xml := range map[string]string{
		"bom": "\uFEFF" + declared("UTF-8"), "latin": latin, "utf-16": wide,
		"crlf": strings.ReplaceAll(text, "\n", "\r\n"), "cr": strings.ReplaceAll(text, "\n", "\r"),
	} {
		cases = append(cases, importCase{name: name, xml: xml, has: []string{"root/é\n", "line 3: <unknown>"}})
	}
	runCases(t, cases)
}

// FuzzImport checks that a result is valid and repeatable, and that a refusal has a line.
func FuzzImport(f *testing.F) {
	for _, c := range slices.Concat(capacityCases(), fairCases()) {
		f.Add([]byte(c.xml))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		yaml, notes, err := Import("f", data)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f: line ") || strings.Contains(err.Error(), "cannot take this: the result") {
				t.Fatal(err)
			}
			return
		}
		if _, err := config.Parse("yaml", yaml); err != nil {
			t.Fatal(err)
		}
		if again, notesAgain, _ := Import("f", data); string(again) != string(yaml) || !slices.Equal(notes, notesAgain) {
			t.Fatalf("two results:\n%s%v\n%s%v", yaml, notes, again, notesAgain)
		}
	})
}
