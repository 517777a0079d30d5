package yarn

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxXMLDepth = 64

type element struct {
	name     string
	line     int
	attrs    map[string]string
	text     []byte
	children []*element
}

func (e *element) setting() setting { return setting{e.line, "<" + e.name + ">", string(e.text)} }

// readXML returns the top element. It opens no other file, and expands no declared entity.
func readXML(data []byte) (*element, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("the file passes the limit of %d MiB", MaxBytes>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	decoder := xml.NewDecoder(strings.NewReader(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))))
	decoder.CharsetReader = func(label string, in io.Reader) (io.Reader, error) {
		if !bytes.Equal(text, data) {
			return in, nil // A byte-order mark has settled it.
		}
		encoding, err := ianaindex.IANA.Encoding(label)
		if err != nil || encoding == nil {
			return nil, errors.New("unknown encoding: save the file as UTF-8")
		}
		return encoding.NewDecoder().Reader(in), nil
	}
	top, err := readElements(decoder)
	if err != nil {
		line, _ := decoder.InputPos()
		if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
			err = errors.New("invalid XML: " + syntax.Msg)
		}
		return nil, fmt.Errorf("line %d: %s", line, printable(err.Error()))
	}
	return top, nil
}

func readElements(decoder *xml.Decoder) (*element, error) {
	document := &element{}
	open := []*element{document}
	for {
		line, _ := decoder.InputPos()
		token, err := decoder.Token()
		switch {
		case errors.Is(err, io.EOF) && len(document.children) == 0:
			return nil, errors.New("the file is not XML: it has no element, such as <configuration> or <allocations>")
		case errors.Is(err, io.EOF):
			return document.children[0], nil
		case err != nil:
			return nil, err
		}
		parent := open[len(open)-1]
		switch token := token.(type) {
		case xml.StartElement:
			switch {
			case token.Name.Local == "include" && token.Name.Space != "":
				return nil, errors.New("XInclude is not followed: join the files first, with xmllint --xinclude")
			case len(open) > maxXMLDepth:
				return nil, fmt.Errorf("passes the limit of %d levels of nesting", maxXMLDepth)
			case parent == document && len(document.children) > 0:
				return nil, errors.New("invalid XML: a second top element starts here")
			}
			child := &element{name: token.Name.Local, line: line, attrs: map[string]string{}}
			for _, attr := range token.Attr {
				child.attrs[attr.Name.Local] = attr.Value
			}
			parent.children = append(parent.children, child)
			open = append(open, child)
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			parent.text = append(parent.text, token...)
		}
	}
}
