package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry/client"
)

type watchCommand struct {
	Prefix string      `arg:"" optional:"" help:"Show only the subjects that start with this."`
	From   string      `env:"-" xor:"start" placeholder:"POSITION" help:"Resume where an earlier watch stopped, given as LOG@OFFSET."`
	State  bool        `env:"-" xor:"start" help:"Print the current state first."`
	Output outputFlags `embed:""`
	Server serverFlags `embed:""`
}

func (w *watchCommand) Run(ctx context.Context, c *console) error {
	position, err := parsePosition(w.From)
	if err != nil {
		return err
	}
	registry, err := w.Server.dial()
	if err != nil {
		return err
	}
	defer registry.Close()
	started := false
	request := &pb.WatchRequest{From: position, SubjectPrefix: w.Prefix, SendState: w.State}
	for response, err := range registry.Watch(ctx, request) {
		if err != nil && started && errors.Is(err, client.ErrRetriable) {
			c.notef("%v; still trying", err)
			continue
		}
		if err == nil {
			err = w.print(c, response, !started)
		}
		if err != nil {
			return err
		}
		started, position = true, response.GetPosition()
	}
	if position != nil {
		c.notef("To resume: --from %s@%d", position.GetLogId(), position.GetOffset())
	}
	return nil
}

func parsePosition(text string) (*pb.Position, error) {
	if text == "" {
		return nil, nil
	}
	at := strings.LastIndexByte(text, '@')
	offset, err := strconv.ParseInt(text[at+1:], 10, 64)
	if at <= 0 || err != nil || offset < 0 {
		return nil, fmt.Errorf("--from %q is not LOG@OFFSET, as a watch prints it when it stops", text)
	}
	return &pb.Position{LogId: text[:at], Offset: offset}, nil
}

func (w *watchCommand) print(c *console, response *pb.WatchResponse, first bool) error {
	restart := response.GetRestartReason()
	if !first && restart == "" && !response.GetState() && len(response.GetEvents()) == 0 {
		return nil // only a sign of life
	}
	if w.Output.JSON {
		line, err := protojson.Marshal(response)
		if err != nil {
			return err
		}
		return c.printJSONLine(json.RawMessage(line))
	}
	if first {
		c.notef("Watching for changes. Stop with Ctrl-C.")
	}
	if restart != "" {
		c.printf("%s\n", c.paint(yellow, "Starting again from the current state: "+safe(restart)))
	}
	for _, event := range response.GetEvents() {
		printEvent(c, event)
	}
	return nil
}

func printEvent(c *console, event *pb.Event) {
	when := "-"
	if event.GetTime() != nil {
		when = event.GetTime().AsTime().Format(time.RFC3339)
	}
	kind := strings.ToLower(strings.TrimPrefix(event.GetKind().String(), "EVENT_KIND_"))
	line := fmt.Sprintf("%s  %s  %s  %s", c.paint(dim, fmt.Sprintf("%-20s", when)), c.paint(bold, fmt.Sprintf("%-11s", kind)),
		safe(cmp.Or(event.GetSubject(), "(default context)")), safe(eventDetail(event)))
	c.printf("%s\n", strings.TrimRight(line, " "))
}

func eventDetail(event *pb.Event) string {
	switch schema := event.GetSchema(); {
	case schema != nil:
		return fmt.Sprintf("version %d, ID %d, %s", event.GetVersion(), schema.GetId(), schema.GetSchemaType())
	case event.GetVersion() != 0:
		return fmt.Sprintf("version %d", event.GetVersion())
	case event.GetConfig() != nil:
		// Marshal leaves a RawMessage compact, which protojson does not promise.
		text, _ := json.Marshal(json.RawMessage(protojson.MarshalOptions{}.Format(event.GetConfig())))
		return string(text)
	case event.GetKind() == pb.EventKind_EVENT_KIND_ASSOCIATION:
		return ""
	default:
		return cmp.Or(event.GetMode(), "removed")
	}
}
