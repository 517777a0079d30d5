package workload

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// format is a kind of trace.
type format struct {
	// row says what each record should be, for messages.
	row  string
	read func(io.Reader, *Trace) error
}

// formatOf goes by the first line that it knows, so that a title or a damaged row does not mislead it.
func formatOf(head string) (format, error) {
	swf := format{"an SWF job", readSWF}
	isAlibaba := hasAlibabaHeader(head)
	lines := strings.FieldsFunc(head, func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range lines {
		line = strings.TrimSpace(line)
		words, cells := strings.Fields(line), fieldsOf(line, swimFields)
		beforeBar, _, _ := strings.Cut(line, "|")
		switch {
		case line == "", line[0] == ';':
		case line[0] == '{', line[0] == '[' && (line == "[" || strings.Contains(line, "{")):
			return jsonFormatOf(head)
		case isSacctHeader(line):
			return format{"a Slurm job", readSacct}, nil
		case strings.HasPrefix(line, "JobID") && len(words) > 2, isSlurmJob(beforeBar) && strings.Count(line, "|") > 2:
			return format{}, errors.New("sacct's output needs its header, and bars between its columns: " + sacctAdvice)
		case isAlibaba:
			return format{"an Alibaba task", readAlibaba}, nil
		case len(words) >= swfFields && isNumber(words[1]):
			return swf, nil
		case len(cells) > swfFields/2 && isNumber(cells[0]) && isNumber(cells[1]):
			return swf, nil // Its reader will say what is wrong with the row.
		case len(cells) >= swimFields && isNumber(cells[1]):
			return format{"a SWIM job", readSwim}, nil
		}
	}
	switch start := strings.TrimSpace(head); {
	case start == "":
		return format{}, errors.New("the trace is empty")
	case start[0] == ';':
		return swf, nil
	}
	return format{}, fmt.Errorf("the file is in no format that allot reads (sacct -P, WfFormat, SWF, SWIM, Rumen, Alibaba's CSV or an export); it starts with %.60q", lines[0])
}

func jsonFormatOf(head string) (format, error) {
	has := func(key string) bool { return strings.Contains(head, `"`+key+`"`) }
	switch {
	case isWfFormat(head):
		return format{"a workflow", readWfFormat}, nil
	case has("jobID"):
	case has("event"):
		return format{"an exported request", readExported}, nil
	case has("type") && (has("request") || has("heartbeat")):
		return format{}, errors.New("the file has events, and no run times: give it to allot replay")
	case has("children"):
		return format{}, errors.New("the file is a Rumen topology: give it as --nodes")
	}
	return format{"a Rumen job", readRumen}, nil
}
