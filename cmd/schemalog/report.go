package main

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry"
)

// mostShown bounds a list in text output, where JSON has it whole.
const mostShown = 25

// printMessage prints a reply as [messageJSON] spells it.
func (c *console) printMessage(message proto.Message) error {
	text, err := messageJSON(message)
	if err != nil {
		return err
	}
	return c.printJSON(text)
}

var exampleMember = regexp.MustCompile(`/\d+/example/(json|payload)$`)

// messageJSON spells a message as the JSON API does, but for counter-examples,
// which are ready to use: a JSON value under "json", or a payload under "base64".
func messageJSON(message proto.Message) (json.RawMessage, error) {
	plain, err := protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(message)
	if err != nil || !bytes.Contains(plain, []byte(`"example"`)) {
		return plain, err
	}
	var text bytes.Buffer
	in, out := jsontext.NewDecoder(bytes.NewReader(plain)), jsontext.NewEncoder(&text, jsontext.AllowInvalidUTF8(true))
	for err == nil {
		err = copyToken(in, out)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return text.Bytes(), err
}

func copyToken(in *jsontext.Decoder, out *jsontext.Encoder) error {
	token, err := in.ReadToken()
	if err != nil {
		return err
	}
	if _, length := in.StackIndex(in.StackDepth()); token.Kind() != '"' || length%2 == 0 ||
		token.String() != "json" && token.String() != "payload" || !exampleMember.MatchString(string(in.StackPointer())) {
		return out.WriteToken(token)
	}
	if token.String() == "payload" {
		return out.WriteToken(jsontext.String("base64"))
	}
	if token, err = in.ReadToken(); err != nil || token.String() == "" {
		return err
	}
	return errors.Join(out.WriteToken(jsontext.String("json")), out.WriteValue(jsontext.Value(token.String())))
}

// report prints a reply as JSON or as text, and ends with the answer no unless yes.
func (f outputFlags) report(c *console, reply proto.Message, yes bool, asText func()) error {
	return f.answer(yes, func() error { return c.printMessage(reply) }, func() { c.buffered(asText) })
}

// answer prints in the chosen form, and ends the command with errNo unless yes.
func (f outputFlags) answer(yes bool, asJSON func() error, asText func()) error {
	if !f.JSON {
		asText()
	} else if err := asJSON(); err != nil {
		return err
	}
	if !yes {
		return errNo
	}
	return nil
}

func printSome[T any](c *console, indent string, items []T, printItem func(T)) {
	for _, item := range items[:min(len(items), mostShown)] {
		printItem(item)
	}
	if more := len(items) - mostShown; more > 0 {
		c.printf("%s%s\n", indent, c.paint(dim, fmt.Sprintf("and %d more; --json lists them all", more)))
	}
}

func printChanges(c *console, indent string, changes []*pb.SchemaChange) {
	printSome(c, indent, changes, func(change *pb.SchemaChange) { printChange(c, indent, change) })
}

func printChange(c *console, indent string, change *pb.SchemaChange) {
	sign, colour, detail := "~", yellow, orNone(change.GetBefore())+" -> "+orNone(change.GetAfter())
	switch change.GetKind() {
	case "added":
		sign, colour, detail = "+", green, change.GetAfter()
	case "removed":
		sign, colour, detail = "-", red, change.GetBefore()
	}
	if change.GetBefore()+change.GetAfter() == "" {
		detail = change.GetKind()
	}
	c.printf("%s%s %s %s\n", indent, c.paint(colour, strings.TrimSpace(sign+" "+safe(change.GetPath()))), c.paint(dim, safe(change.GetWhat())+":"), safe(detail))
}

func orNone(text string) string {
	if text == "" {
		return "(none)"
	}
	return text
}

func printFindings(c *console, indent string, findings []*pb.Finding) {
	printSome(c, indent, findings, func(f *pb.Finding) {
		place := ""
		if f.GetPath() != "" {
			place = c.paint(bold, safe(f.GetPath())) + ": "
		}
		c.printf("%s%s%s %s\n", indent, place, safe(f.GetMessage()), c.paint(dim, "["+safe(f.GetKind())+"]"))
		if example := f.GetExample(); example != nil {
			c.printf("%s  %s %s\n", indent, c.paint(dim, "written:"), safe(example.GetWritten()))
			c.printf("%s  %s    %s\n", indent, c.paint(dim, "read:"), safe(example.GetRead()))
		}
		if f.GetFix() != "" {
			c.printf("%s  %s     %s\n", indent, c.paint(dim, "fix:"), safe(f.GetFix()))
		}
	})
}

// printReasons prints why a verdict is not yes.
func printReasons(c *console, indent string, verdict *pb.Verdict) {
	printFindings(c, indent, verdict.GetFindings())
	if verdict.GetError() != nil {
		c.printf("%s%s\n", indent, safe(verdict.GetError().GetMessage()))
	}
}

// printRefusal prints why a registration is refused.
func printRefusal(c *console, indent string, refusal *pb.Error) {
	findings := refusal.GetFindings()
	if len(findings) == 0 {
		c.printf("%s%s\n", indent, safe(refusal.GetMessage()))
		return
	}
	c.printf("%sIt is incompatible%s:\n", indent, withVersion(findings[len(findings)-1].GetVersion()))
	printFindings(c, indent+"  ", findings)
}

func withVersion(number int32) string {
	if number == 0 {
		return ""
	}
	return fmt.Sprintf(" with version %d", number)
}

func upgradeAdvice(comparison *pb.Comparison) string {
	return registry.UpgradeOrder(comparison.GetUpgradeOrder()).Advice()
}

func quotedList(names []string, last string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = safe(strconv.Quote(name))
	}
	return spokenList(quoted, last)
}

func spokenList(items []string, last string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + last + items[len(items)-1]
}

// versionList names ascending versions, with long runs as ranges.
func versionList(numbers []int32) string {
	var parts []string
	for start, end := 0, 0; start < len(numbers); start = end {
		for end = start + 1; end < len(numbers) && numbers[end] == numbers[end-1]+1; {
			end++
		}
		if end-start > 2 {
			parts = append(parts, fmt.Sprintf("%d to %d", numbers[start], numbers[end-1]))
		} else {
			parts, end = append(parts, fmt.Sprint(numbers[start])), start+1
		}
	}
	if len(numbers) == 1 {
		return "version " + parts[0]
	}
	return "versions " + spokenList(parts, " and ")
}

func didYouMean(similar []string) string {
	if len(similar) == 0 {
		return ""
	}
	return " Did you mean " + quotedList(similar, " or ") + "?"
}

func referenceList(references []*pb.Reference) string {
	targets := make([]string, len(references))
	for i, ref := range references {
		if targets[i] = ref.GetSubject(); ref.GetVersion() > 0 {
			targets[i] += fmt.Sprintf("@%d", ref.GetVersion())
		}
	}
	return strings.Join(targets, ", ")
}
