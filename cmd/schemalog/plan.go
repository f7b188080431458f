package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/schemalog/schemalog/compat"
	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/plan"
)

// folderFlags are the arguments of plan and apply.
type folderFlags struct {
	Dir    string      `arg:"" help:"A folder of .avsc, .proto and .json files, with an optional schemalog.yaml."`
	Server serverFlags `embed:""`
	Output outputFlags `embed:""`
}

type planCommand struct {
	Folder      folderFlags `embed:""`
	ExpectEmpty bool        `env:"-" help:"Pass only if the registry already has every file as its subject's latest version."`
}

func (cmd *planCommand) Run(ctx context.Context, c *console) error {
	return tooLargeIsNo(cmd.Folder.Server.call(func(r remote) error {
		change, err := cmd.Folder.plan(ctx, r)
		if err != nil {
			return err
		}
		if err := change.report(c, cmd.Folder.Output); err != nil {
			return err
		}
		if counts := change.count(); cmd.ExpectEmpty && counts.Versions+counts.Levels+counts.Superseded > 0 {
			return errNo
		}
		return nil
	}))
}

// tooLargeIsNo makes a refusal of a sound folder that does not fit one write.
func tooLargeIsNo(err error) error {
	if isTooLarge(err) {
		return answerNo(err)
	}
	return err
}

func isTooLarge(err error) bool {
	refusal, ok := errors.AsType[*client.Error](client.AsError(err))
	return ok && registry.Code(refusal.Code) == registry.CodeTooLarge
}

// A folderChange is a folder with what the registry says of it.
type folderChange struct {
	steps   []*folderStep
	skipped []plan.Skipped
	bytes   int
	applied bool
}

type folderStep struct {
	entry    *plan.Entry
	request  *pb.Step
	forecast *pb.Forecast
	// history is set for a level that is being raised.
	history *pb.ListViolationsResponse
}

func (s *folderStep) setsLevel() bool { return s.request.GetSchema() == nil }

func (f *folderChange) requests() (steps []*pb.Step) {
	for _, step := range f.steps {
		steps = append(steps, step.request)
	}
	return steps
}

// plan returns the steps, without forecasts, even if the registry will not plan them.
func (f *folderFlags) plan(ctx context.Context, r remote) (*folderChange, error) {
	p, err := plan.Build(f.Dir, r.finder(ctx))
	if err != nil {
		return nil, err
	}
	change := &folderChange{skipped: p.Skipped}
	for _, entry := range p.Entries {
		// The level comes first, so that it judges the file.
		if entry.Level != "" {
			change.steps = append(change.steps, &folderStep{entry: entry, request: &pb.Step{Subject: entry.Subject, Action: &pb.Step_Level{Level: string(entry.Level)}}})
		}
		request := &pb.Step{Subject: entry.Subject, Action: &pb.Step_Schema{Schema: entryInput(entry)}, Normalize: p.Normalize}
		change.steps = append(change.steps, &folderStep{entry: entry, request: request})
	}
	reply, err := r.Plan(ctx, &pb.PlanRequest{Steps: change.requests()})
	if err != nil {
		return change, err
	}
	if len(reply.GetForecasts()) != len(change.steps) {
		return nil, errors.New("the registry did not answer for every file")
	}
	change.bytes = int(reply.GetWriteBytes())
	for i, step := range change.steps {
		step.forecast = reply.GetForecasts()[i]
		raised := step.setsLevel() && !compat.Level(step.forecast.GetLevel()).Covers(step.entry.Level)
		if raised && reply.GetForecasts()[i+1].GetLatest().GetVersion() > 1 {
			if step.history, err = r.ListViolations(ctx, &pb.ListViolationsRequest{Subject: step.entry.Subject, Level: step.request.GetLevel()}); err != nil {
				return nil, err
			}
		}
	}
	return change, nil
}

type planCounts struct {
	Versions  int `json:"newVersions"`
	Levels    int `json:"levels"`
	Unchanged int `json:"unchanged"`
	// Superseded counts the unchanged files that are not their subject's latest version.
	Superseded int `json:"superseded"`
	Refused    int `json:"refused"`
}

func (f *folderChange) count() (counts planCounts) {
	for _, step := range f.steps {
		switch outcome := step.forecast.GetOutcome(); {
		case !outcome.GetAccepted():
			counts.Refused++
		case outcome.GetChanged() && step.setsLevel():
			counts.Levels++
		case outcome.GetChanged():
			counts.Versions++
		case !step.setsLevel():
			if counts.Unchanged++; isSuperseded(step.forecast) {
				counts.Superseded++
			}
		}
	}
	return counts
}

// report prints the change. Its error is for a refused step.
func (f *folderChange) report(c *console, output outputFlags) error {
	if !output.JSON {
		f.print(c)
	} else if err := f.printJSON(c); err != nil {
		return err
	}
	var answer error
	for _, step := range f.steps {
		switch refusal := step.forecast.GetOutcome().GetError(); {
		case refusal == nil:
		case isAnswer(refusal.GetErrorCode()) || refusal.GetErrorCode() == int32(registry.CodeDenied):
			answer = errNo
		default:
			return fmt.Errorf("%s cannot be used as it is", step.entry.File.Path)
		}
	}
	return answer
}

func (f *folderChange) printJSON(c *console) (err error) {
	type stepReport struct {
		Subject  string          `json:"subject"`
		File     string          `json:"file,omitempty"`
		SetLevel string          `json:"setLevel,omitempty"`
		Forecast json.RawMessage `json:"forecast"`
		History  json.RawMessage `json:"history,omitempty"`
	}
	steps := make([]stepReport, len(f.steps))
	for i, step := range f.steps {
		if steps[i] = (stepReport{Subject: step.entry.Subject, SetLevel: step.request.GetLevel()}); !step.setsLevel() {
			steps[i].File = step.entry.File.Path
		}
		if steps[i].Forecast, err = messageJSON(step.forecast); err == nil && step.history != nil {
			steps[i].History, err = messageJSON(step.history)
		}
		if err != nil {
			return err
		}
	}
	return c.printJSON(struct {
		Applied bool           `json:"applied"`
		Counts  planCounts     `json:"counts"`
		Bytes   int            `json:"writeBytes"`
		Steps   []stepReport   `json:"steps"`
		Skipped []plan.Skipped `json:"skipped"`
	}{f.applied, f.count(), f.bytes, steps, append([]plan.Skipped{}, f.skipped...)})
}

func (f *folderChange) print(c *console) {
	for i, step := range f.steps {
		// It is no news that a new subject gets the level that it would inherit.
		routine := step.setsLevel() && step.forecast.GetLevel() == string(step.entry.Level) && f.steps[i+1].forecast.GetLatest() == nil
		if !routine || !step.forecast.GetOutcome().GetAccepted() {
			step.print(c)
		}
	}
	printSome(c, "  ", f.skipped, func(s plan.Skipped) { c.printf("%s\n", c.paint(dim, "  skipped "+safe(s.Path)+": "+s.Reason)) })
	counts := f.count()
	sum := fmt.Sprintf("%s, %s, %d unchanged", counted(counts.Versions, "new version"), counted(counts.Levels, "level"), counts.Unchanged)
	switch {
	case counts.Refused > 0:
		c.printf("%s %d refused, %s. Nothing is applied until all pass.\n", c.paint(red, "Refused:"), counts.Refused, sum)
	case counts.Versions+counts.Levels == 0:
		c.printf("%s the registry has %s already.\n", c.paint(green, "No changes:"), counted(counts.Unchanged, "schema"))
	case f.applied:
		c.printf("%s %s.\n", c.paint(green, "Applied:"), sum)
	default:
		c.printf("%s %s. `schemalog apply` makes them in one write.\n", c.paint(bold, "Plan:"), sum)
	}
}

func (s *folderStep) print(c *console) {
	const indent = "    "
	outcome := s.forecast.GetOutcome()
	line := func(colour style, sign, what string) {
		c.printf("%s %s\n", c.paint(colour, sign+" "+safe(outcome.GetSubject())), what)
	}
	version := fmt.Sprintf("version %d %s", outcome.GetVersion(), c.paint(dim, "("+safe(s.entry.File.Path)+")"))
	switch {
	case !outcome.GetAccepted() && s.setsLevel():
		line(red, "!", "level "+string(s.entry.Level)+" is refused")
	case !outcome.GetAccepted():
		line(red, "!", "is refused "+c.paint(dim, "("+safe(s.entry.File.Path)+")"))
	case isSuperseded(s.forecast):
		line(yellow, "=", "is the old "+version)
	case !outcome.GetChanged():
		return
	case s.setsLevel():
		line(yellow, "~", "level "+levelChange(s.forecast.GetLevel(), string(s.entry.Level)))
	case s.forecast.GetLatest() == nil:
		line(green, "+", version)
	default:
		line(yellow, "~", version)
	}
	s.printDetails(c, indent)
}

func levelChange(from, to string) string {
	if from == "" {
		return to
	}
	if from == to {
		return to + ", no longer inherited"
	}
	return safe(from) + " -> " + to
}

func (s *folderStep) printDetails(c *console, indent string) {
	if references := s.request.GetSchema().GetReferences(); len(references) > 0 {
		c.printf("%s%s %s\n", indent, c.paint(dim, "refers to"), safe(referenceList(references)))
	}
	printSuperseded(c, indent, s.forecast)
	printChanges(c, indent, s.forecast.GetComparison().GetChanges())
	if s.history.GetTotal() > 0 || s.history.GetUnchecked() > 0 {
		printViolations(c, indent, s.history)
	}
	if refusal := s.forecast.GetOutcome().GetError(); refusal != nil {
		printRefusal(c, indent, refusal)
		if hint := unresolvedHint(s.entry.Unresolved); hint != "" {
			c.printf("%s%s\n", indent, hint[1:])
		}
	} else if len(s.forecast.GetComparison().GetChanges()) > 0 {
		c.printf("%s%s\n", indent, upgradeAdvice(s.forecast.GetComparison()))
	}
}
