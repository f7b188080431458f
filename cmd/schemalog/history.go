package main

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"

	"github.com/alecthomas/kong"
	"google.golang.org/protobuf/types/known/structpb"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/grpcapi"
	"github.com/schemalog/schemalog/registry/node"
	"github.com/schemalog/schemalog/registry/ops"
	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/record"
)

type historyCommand struct {
	Subject string      `arg:"" help:"The subject."`
	Limit   uint        `env:"-" placeholder:"N" help:"Show only the latest N writes."`
	Source  sourceFlags `embed:""`
	Server  serverFlags `embed:""`
	Output  outputFlags `embed:""`
}

func (cmd *historyCommand) Run(ctx context.Context, c *console, line *kong.Context) error {
	remote, err := asksServer(line, &cmd.Source, true)
	if err != nil {
		return err
	}
	if remote {
		return cmd.Server.operate(func(api pb.OperationsServiceClient) error {
			return cmd.show(c, func(page node.Page) (*pb.GetTimelineResponse, error) {
				return api.GetTimeline(ctx, &pb.GetTimelineRequest{Subject: cmd.Subject, Before: page.Before, Limit: int32(page.Limit)})
			})
		})
	}
	return missIsNo(cmd.Source.read(ctx, c, func(source ops.Source) error {
		view, err := replay(ctx, source)
		if err != nil {
			return err
		}
		subject := view.Resolve(cmd.Subject)
		events, err := eventsOf(ctx, source, subject)
		if err != nil {
			return err
		}
		return cmd.show(c, func(page node.Page) (*pb.GetTimelineResponse, error) {
			timeline, err := node.TimelineOf(ctx, view, subject, events, page)
			return grpcapi.TimelineMessage(timeline), err
		})
	}))
}

// asksServer chooses between a server and a log. The command line outranks the
// environment, where a log, which has the whole trail, outranks a server.
func asksServer(line *kong.Context, source *sourceFlags, otherwise bool) (bool, error) {
	typed := func(names ...string) bool {
		return slices.ContainsFunc(line.Path, func(p *kong.Path) bool { return p.Flag != nil && slices.Contains(names, p.Flag.Name) })
	}
	switch url, log := typed("url"), typed("file", "brokers", "data-dir", "topic"); {
	case url && log:
		return false, errors.New("give --url or one of --file, --brokers and --data-dir, not both")
	case url || log:
		return url, nil
	default:
		return otherwise && source.File == "" && source.Log.DataDir == "" && !source.Log.onKafka(), nil
	}
}

// missIsNo makes a subject that does not exist an answer, whether a server or a log said so.
func missIsNo(err error) error {
	if errors.Is(err, client.ErrNotFound) || registry.CodeOf(err) == registry.CodeSubjectNotFound {
		return answerNo(err)
	}
	return err
}

func replay(ctx context.Context, source ops.Source) (registry.View, error) {
	state := registry.NewEngine(registry.Settings{}).Replay()
	err := source.Scan(ctx, func(records []storage.Record) error {
		for _, r := range storage.Decoded(records, func(r storage.Record) record.Record { return record.Decode(record.Raw(r)) }) {
			state.Apply(*r)
		}
		return nil
	})
	return registry.View{State: state.Snapshot()}, err
}

func eventsOf(ctx context.Context, source ops.Source, subject string) (events []ops.Event, err error) {
	err = ops.Audit(ctx, source, ops.Filter{Subjects: ops.Subjects{subject}}, func(some []ops.Event) error {
		for _, event := range some {
			// The filter takes a name that ends in * for a prefix.
			event.Changes = slices.DeleteFunc(slices.Clone(event.Changes), func(c record.Change) bool { return c.Subject != subject })
			if len(event.Changes) > 0 {
				events = append(events, event)
			}
		}
		return nil
	})
	return events, err
}

const historyPage = 100

func (cmd *historyCommand) show(c *console, fetch func(node.Page) (*pb.GetTimelineResponse, error)) error {
	whole := new(pb.GetTimelineResponse)
	for {
		page := node.Page{Before: whole.GetNext(), Limit: historyPage}
		if cmd.Limit > 0 {
			page.Limit = int(min(historyPage, cmd.Limit-uint(len(whole.GetEvents()))))
		}
		reply, err := fetch(page)
		if err != nil {
			return err
		}
		reply.Events, whole = append(whole.Events, reply.Events...), reply
		if whole.GetNext() == 0 || uint(len(whole.GetEvents())) == cmd.Limit {
			return cmd.Output.report(c, whole, true, func() { printTimeline(c, whole) })
		}
	}
}

func printTimeline(c *console, timeline *pb.GetTimelineResponse) {
	for _, event := range slices.Backward(timeline.GetEvents()) {
		c.printf("%s  %s  by %s %s\n", event.GetTime().AsTime().Format(timeLayout), c.paint(bold, safe(event.GetAction())),
			authorText(event), c.paint(dim, fmt.Sprintf("(offset %d)", event.GetOffset())))
		for _, change := range event.GetChanges() {
			c.printf("  %s\n", safe(cmp.Or(event.GetProblem(), ops.ChangeText(record.Change{
				Target: record.Target(change.GetTarget()), Subject: change.GetSubject(), Version: change.GetVersion(), Versions: change.GetVersions(),
				Before: auditSide(change.GetBefore()), After: auditSide(change.GetAfter()),
			}))))
		}
		for _, difference := range event.GetDifferences() {
			printDifference(c, difference)
		}
	}
	printNotes(c, timeline.GetNotes())
}

func authorText(event *pb.AuditEvent) string {
	switch caller := event.GetCaller(); {
	case event.GetUnattributed():
		return "(unattributed)"
	case caller.GetAddress() == "":
		return callerText(caller)
	default:
		return safe(cmp.Or(caller.GetPrincipal(), "("+ops.Anonymous+")") + " from " + caller.GetAddress())
	}
}

func auditSide(fields *structpb.Struct) (side *record.Side) {
	if fields != nil {
		// It was written from a Side.
		text, _ := fields.MarshalJSON()
		_ = json.Unmarshal(text, &side)
	}
	return side
}

func printDifference(c *console, d *pb.VersionDifference) {
	switch changes := d.GetComparison().GetChanges(); {
	case d.GetProblem() != "":
		c.printf("  %s\n", c.paint(dim, fmt.Sprintf("Version %d cannot be compared: %s", d.GetTo(), safe(d.GetProblem()))))
	case len(changes) == 0:
		c.printf("  No field differs from version %d.\n", d.GetFrom())
	default:
		c.printf("  Since version %d:\n", d.GetFrom())
		printChanges(c, "    ", changes)
	}
}
