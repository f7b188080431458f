package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/grpcapi"
	"github.com/schemalog/schemalog/registry/plan"
)

type diffCommand struct {
	Old      string          `arg:"" help:"A schema file, - for standard input, SUBJECT@VERSION or SUBJECT@latest."`
	New      string          `arg:"" help:"The same, for the newer schema."`
	Level    string          `env:"-" placeholder:"LEVEL" help:"The level that decides the exit status (default: the subject's, or BACKWARD)."`
	Verdicts string          `enum:"strict,confluent" default:"strict" help:"For two files, confluent refuses only what Confluent does."`
	File     schemaFileFlags `embed:""`
	Server   serverFlags     `embed:""`
	Output   outputFlags     `embed:""`
}

func (cmd *diffCommand) Run(ctx context.Context, c *console) error {
	if cmd.Old == "-" && cmd.New == "-" {
		return errors.New("only one schema can come from standard input")
	}
	return cmd.Server.call(func(r remote) error {
		reply, err := cmd.compare(ctx, c, r)
		if err != nil {
			return err
		}
		return cmd.Output.report(c, reply, reply.GetCompatible(), func() { cmd.print(c, reply) })
	})
}

// compare calls the registry only for what is in no file.
func (cmd *diffCommand) compare(ctx context.Context, c *console, r remote) (reply *pb.DiffResponse, err error) {
	paths, sides, subject := [...]string{cmd.Old, cmd.New}, [2]*pb.DiffSide{}, ""
	for i, path := range paths {
		if sides[i], err = storedSide(path); err != nil {
			return nil, err
		} else if sides[i] != nil {
			subject = sides[i].GetSubject()
		}
	}
	online := subject != ""
	var unresolved []string
	for i, path := range paths {
		if sides[i] != nil {
			continue
		}
		single, err := cmd.File.read(c, path)
		if err != nil {
			return nil, err
		}
		if single.Subject = subject; subject != "" || cmd.Server.given() {
			single.Find = r.finder(ctx)
		}
		entry, imports, err := single.WithImports()
		if err != nil {
			return nil, err
		}
		sides[i] = &pb.DiffSide{Text: entryInput(entry), Label: entry.File.Path}
		for _, ref := range imports {
			sides[i].Imports = append(sides[i].Imports, &pb.Import{Name: ref.Name, Schema: ref.Text, Indirect: !ref.Direct})
		}
		online, unresolved = online || len(entry.References) > 0, append(unresolved, entry.Unresolved...)
	}
	request := &pb.DiffRequest{Old: sides[0], New: sides[1], Level: cmd.Level}
	if online {
		return r.Diff(ctx, request)
	}
	reply, err = grpcapi.DiffTexts(request, registry.Settings{ConfluentVerdicts: cmd.Verdicts == "confluent"})
	if registry.CodeOf(err) == registry.CodeInvalidSchema {
		err = fmt.Errorf("%w%s", err, unresolvedHint(unresolved[:min(1, len(unresolved))]))
	}
	return reply, err
}

// storedSide is nil for a file, which wins over a version that is spelled alike.
func storedSide(argument string) (*pb.DiffSide, error) {
	if _, err := os.Stat(argument); argument == "-" || !errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	subject, version, err := plan.ParseVersioned(argument)
	if err == nil && version == 0 {
		err = fmt.Errorf("%s: no such file; for a registered schema, write SUBJECT@VERSION or SUBJECT@latest", argument)
	}
	return &pb.DiffSide{Subject: subject, Version: version}, err
}

func (cmd *diffCommand) print(c *console, reply *pb.DiffResponse) {
	name := func(argument string, stored *pb.VersionSummary) string {
		if stored != nil {
			argument = fmt.Sprintf("%s@%d", stored.GetSubject(), stored.GetVersion())
		}
		return safe(argument)
	}
	comparison := reply.GetComparison()
	c.printf("%s from %s to %s\n", c.paint(bold, counted(len(comparison.GetChanges()), "change")), name(cmd.Old, reply.GetOld()), name(cmd.New, reply.GetNew()))
	for _, change := range comparison.GetChanges() {
		printChange(c, "  ", change)
	}
	c.printf("\n")
	printDirection(c, "BACKWARD, the new schema reads old data:", comparison.GetBackward())
	printDirection(c, "FORWARD, the old schema reads new data: ", comparison.GetForward())
	verdict, met := c.paint(green, "Compatible"), "no level but NONE"
	if !reply.GetCompatible() {
		verdict = c.paint(red, "Incompatible")
	}
	if len(comparison.GetLevels()) > 0 {
		met = spokenList(comparison.GetLevels(), " and ")
	}
	c.printf("\n%s at %s. The change meets %s.\n%s\n", verdict, safe(reply.GetLevel()), safe(met), upgradeAdvice(comparison))
	if strings.HasSuffix(reply.GetLevel(), "_TRANSITIVE") {
		c.printf("Only these two were compared; `schemalog check` covers every version.\n")
	}
}

func printDirection(c *console, promise string, findings []*pb.Finding) {
	answer := c.paint(green, "yes")
	if len(findings) > 0 {
		answer = c.paint(red, "no")
	}
	c.printf("%s %s\n", promise, answer)
	printFindings(c, "  ", findings)
}
