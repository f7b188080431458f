package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/schemalog/schemalog/compat"
	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry"
)

type configCommand struct {
	Subject   *string     `arg:"" optional:"" help:"A subject, or a context such as :.dev: (default: the top level)."`
	Level     *string     `env:"-" placeholder:"LEVEL" help:"Set the level: NONE, BACKWARD, FORWARD, FULL, or one of the last three with _TRANSITIVE."`
	Policy    *string     `env:"-" placeholder:"POLICY" help:"Set the compatibility policy: STRICT or LENIENT."`
	Normalize *bool       `env:"-" negatable:"" help:"Set whether schemas are normalized."`
	Reset     bool        `env:"-" help:"Remove the subject's or context's own settings, so that it inherits again."`
	DryRun    bool        `env:"-" help:"With --level, only say whether the history meets it."`
	Server    serverFlags `embed:""`
	Output    outputFlags `embed:""`
}

func (cmd *configCommand) Run(ctx context.Context, c *console) error {
	scope, patch := "", &pb.Config{Compatibility: cmd.Level, CompatibilityPolicy: cmd.Policy, Normalize: cmd.Normalize}
	if cmd.Subject != nil {
		scope = *cmd.Subject
	}
	switch sets := proto.Size(patch) > 0; {
	case cmd.Subject != nil && scope == "":
		return errors.New("the subject is empty; to mean the top level, leave it out")
	case cmd.Reset && (sets || cmd.DryRun):
		return errors.New("--reset goes with no other change")
	case cmd.DryRun && cmd.Level == nil:
		return errors.New("--dry-run needs --level")
	}
	return cmd.Server.ask(func(r remote) error {
		before, err := r.ExplainConfig(ctx, &pb.ExplainConfigRequest{Subject: scope})
		if err != nil {
			return err
		}
		var violations *pb.ListViolationsResponse
		if level, _ := compat.ParseLevel(patch.GetCompatibility()); cmd.Level != nil && (cmd.DryRun || !compat.Level(before.GetConfig().GetCompatibility()).Covers(level)) {
			if violations, err = r.ListViolations(ctx, &pb.ListViolationsRequest{Subject: scope, Level: *cmd.Level}); err != nil {
				return err
			}
		}
		after, err := cmd.change(ctx, r, before, patch)
		if err == nil {
			err = cmd.print(c, before, after, violations)
		}
		if err == nil && cmd.DryRun && violations.GetTotal() > 0 {
			return errNo
		}
		return err
	})
}

func (cmd *configCommand) change(ctx context.Context, r remote, before *pb.ExplainConfigResponse, patch *pb.Config) (_ *pb.ExplainConfigResponse, err error) {
	scope, own := before.GetSubject(), before.From != nil && before.GetFrom() == before.GetSubject()
	switch {
	case cmd.Reset && own:
		_, err = r.DeleteConfig(ctx, &pb.DeleteConfigRequest{Subject: scope})
	case cmd.DryRun || proto.Size(patch) == 0:
		return before, nil
	default:
		if !own {
			patch = overInherited(before, patch)
		}
		_, err = r.UpdateConfig(ctx, &pb.UpdateConfigRequest{Subject: scope, Config: patch})
	}
	if err != nil {
		return nil, err
	}
	return r.ExplainConfig(ctx, &pb.ExplainConfigRequest{Subject: scope})
}

// overInherited keeps what a scope has inherited, since its own settings will apply whole.
func overInherited(before *pb.ExplainConfigResponse, patch *pb.Config) *pb.Config {
	whole := proto.CloneOf(before.GetConfig())
	if whole.Alias = nil; before.GetDefaultLevel() {
		whole.Compatibility = nil
	}
	proto.Merge(whole, patch)
	return whole
}

func (cmd *configCommand) print(c *console, before, after *pb.ExplainConfigResponse, violations *pb.ListViolationsResponse) error {
	if cmd.Output.JSON {
		var report struct {
			Settings json.RawMessage `json:"settings"`
			History  json.RawMessage `json:"history,omitempty"`
		}
		var err error
		if report.Settings, err = messageJSON(after); err == nil && violations != nil {
			report.History, err = messageJSON(violations)
		}
		if err != nil {
			return err
		}
		return c.printJSON(report)
	}
	printSettings(c, before, after)
	if after.GetUnknownSubject() {
		c.printf("\n%s there is no subject %s yet.%s\n", c.paint(yellow, "Note:"), quotedList([]string{after.GetSubject()}, ""), didYouMean(after.GetSimilarSubjects()))
	}
	if violations != nil && (cmd.DryRun || violations.GetPairs() > 0) {
		c.printf("\n")
		printViolations(c, "", violations)
	}
	return nil
}

// printSettings shows each setting with its source, and what it was if that has changed.
func printSettings(c *console, before, after *pb.ExplainConfigResponse) {
	const fromServer = "the server's default"
	source := fromServer
	if after.From != nil {
		source = registry.DescribeScope(after.GetFrom())
	}
	var rows [][]string
	was, is := before.GetConfig().ProtoReflect(), after.GetConfig().ProtoReflect()
	for i, fields := 0, is.Descriptor().Fields(); i < fields.Len(); i++ {
		field := fields.Get(i)
		row := []string{field.JSONName(), settingText(is, field), source}
		if field.Name() == "compatibility" {
			if row[0] = "level"; after.GetDefaultLevel() {
				row[2] = fromServer
			}
		}
		if old := settingText(was, field); old != row[1] {
			row[1] = fmt.Sprintf("%s (was %s)", row[1], old)
		}
		if is.Has(field) || was.Has(field) {
			rows = append(rows, row)
		}
	}
	if floors := after.GetMinimumLevels(); len(floors) > 0 {
		rows = append(rows, []string{"minimum level", strings.Join(floors, ", "), "the policy file"})
	}
	c.printTable([]string{"SETTING", "VALUE", "FROM"}, append(rows, []string{"mode", after.GetMode(), ""}))
}

func settingText(config protoreflect.Message, field protoreflect.FieldDescriptor) string {
	switch {
	case !config.Has(field):
		return "not set"
	case field.Message() != nil:
		text, _ := protojson.Marshal(config.Get(field).Message().Interface()) // it came as Protobuf, so it is valid
		return string(text)
	default:
		return config.Get(field).String()
	}
}

func printViolations(c *console, indent string, found *pb.ListViolationsResponse) {
	level, checked := safe(found.GetLevel()), counted(found.GetPairs()-found.GetUnchecked(), "pair")
	if found.GetTotal() == 0 {
		c.printf("%sThe history meets %s (%s of versions compared).\n", indent, level, checked)
	} else {
		c.printf("%s%s the history does not meet %s in %d of %s of versions. A level checks only new versions, so these stay:\n",
			indent, c.paint(yellow, "Warning:"), level, found.GetTotal(), checked)
	}
	for _, v := range found.GetViolations() {
		c.printf("%s  %s, version %d after %d\n", indent, safe(v.GetSubject()), v.GetNewVersion(), v.GetOldVersion())
		printReasons(c, indent+"    ", v.GetVerdict())
	}
	if more := int(found.GetTotal()) - len(found.GetViolations()); more > 0 {
		c.printf("%s  and %d more\n", indent, more)
	}
	if found.GetUnchecked() > 0 {
		c.printf("%sThe bound on one question's work left %s unchecked.\n", indent, counted(found.GetUnchecked(), "pair"))
	}
}
