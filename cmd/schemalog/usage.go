package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/usage"
)

type usageCommand struct {
	Subject string      `arg:"" help:"The subject."`
	Server  serverFlags `embed:""`
	Output  outputFlags `embed:""`
}

func (cmd *usageCommand) Run(ctx context.Context, c *console) error {
	return cmd.Server.operate(func(api pb.OperationsServiceClient) error {
		reply, err := api.GetUsage(ctx, &pb.GetUsageRequest{Subject: cmd.Subject})
		if err != nil {
			return err
		}
		return cmd.Output.report(c, reply.GetUsage(), true, func() {
			c.printf("Who has been seen using %s:\n", safe(reply.GetUsage().GetSubject()))
			printUsage(c, reply.GetUsage())
		})
	})
}

// operate is [serverFlags.ask] for the operations service.
func (f *serverFlags) operate(use func(pb.OperationsServiceClient) error) error {
	connection, err := f.dial()
	if err != nil {
		return err
	}
	defer connection.Close()
	return missIsNo(client.AsError(use(pb.NewOperationsServiceClient(connection.Conn()))))
}

func printUsage(c *console, u *pb.Usage) {
	sighting := func(s *pb.Sighting) {
		how := strings.ReplaceAll(strings.Join(s.GetKinds(), ", "), "-", " ")
		if s.GetIdOnly() {
			how += ", naming no subject"
		}
		c.printf("  version %d  %s %s\n", s.GetVersion(), callerText(s.GetCaller()), c.paint(dim, safe(how)+"; "+agoText(s.GetLastSeen())))
	}
	printSeen(c, "Producers seen", u.GetProducers(), sighting)
	printSeen(c, "Consumers seen", u.GetConsumers(), sighting)
	printSeen(c, "Declared readers", u.GetReaders(), func(r *pb.DeclaredReader) { printReader(c, r) })
	if len(u.GetTopics()) > 0 {
		printSeen(c, "Consumer groups on "+safe(spokenList(u.GetTopics(), " and ")), u.GetGroups(), func(g *pb.ConsumerGroup) {
			c.printf("  %s %s\n", safe(cmp.Or(g.GetName(), "(withheld)")), c.paint(dim, safe(g.GetTopic()+"; "+g.GetState())))
		})
	}
	printNotes(c, u.GetNotes())
}

func printSeen[T any](c *console, title string, items []T, printItem func(T)) {
	c.printf("\n%s\n", c.paint(bold, title))
	if len(items) == 0 {
		c.printf("  None seen.\n")
	}
	printSome(c, "  ", items, printItem)
}

func printReader(c *console, r *pb.DeclaredReader) {
	verdict := ""
	if len(r.GetFindings()) > 0 {
		verdict = c.paint(red, "would break") + "  "
	} else if r.GetChecked() {
		verdict = c.paint(green, "ok") + "  "
	}
	name, detail := callerText(r.GetCaller()), "declared "+agoText(r.GetLastSeen())
	if r.GetApplication() != "" {
		name, detail = safe(r.GetApplication()), name+"; "+detail
	}
	if r.GetGroup() != "" {
		name += " in group " + safe(r.GetGroup())
	}
	if r.GetSuperseded() {
		detail += "; it has since declared another schema"
	}
	c.printf("  %s%s %s\n", verdict, name, c.paint(dim, detail))
	printFindings(c, "    ", r.GetFindings())
}

func printNotes(c *console, notes []string) {
	if len(notes) > 0 {
		c.printf("\n")
	}
	for _, note := range notes {
		c.printf("%s\n", c.paint(dim, safe(note)))
	}
}

func callerText(caller *pb.Caller) string {
	return safe(usage.Identify(caller.GetPrincipal(), caller.GetAddress(), caller.GetClient()).String())
}

func agoText(at *timestamppb.Timestamp) string {
	switch ago := time.Since(at.AsTime()); {
	case ago < time.Minute:
		return "within the last minute"
	case ago < 2*time.Hour:
		return fmt.Sprint(counted(int(ago/time.Minute), "minute"), " ago")
	case ago < 2*day:
		return fmt.Sprint(counted(int(ago/time.Hour), "hour"), " ago")
	default:
		return fmt.Sprint(counted(int(ago/day), "day"), " ago")
	}
}
