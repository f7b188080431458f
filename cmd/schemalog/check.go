package main

import (
	"context"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry/plan"
)

type checkCommand struct {
	Proposal   proposalFlags `embed:""`
	New        bool          `env:"-" xor:"expect" help:"Pass although the subject does not exist yet."`
	Registered bool          `env:"-" xor:"expect" help:"Pass only if the schema is already registered, as a producer that may not register needs."`
}

func (cmd *checkCommand) Run(ctx context.Context, c *console) error {
	return cmd.Proposal.Server.call(func(r remote) error {
		entry, a, err := cmd.Proposal.assess(ctx, c, r)
		if err != nil {
			return err
		}
		outcome := a.GetForecast().GetOutcome()
		unknown, missing := isUnknown(a) && !cmd.New, cmd.Registered && (outcome.GetChanged() || !outcome.GetAccepted())
		if unknown {
			defer noteUnknown(c, a)
		}
		return cmd.Proposal.Output.report(c, a, outcome.GetAccepted() && !unknown && !missing, func() {
			if missing {
				c.printf("%s %s is no version of %s.\n", c.paint(red, "Not registered:"), safe(entry.File.Path), safe(outcome.GetSubject()))
			}
			if !unknown {
				printAssessment(c, entry, a)
			}
			printNearest(c, a, missing)
		})
	})
}

// isUnknown reports whether a schema would pass only because there is nothing to check it against.
func isUnknown(a *pb.Assessment) bool {
	return a.GetForecast().GetLatest() == nil && a.GetForecast().GetOutcome().GetAccepted()
}

func noteUnknown(c *console, a *pb.Assessment) {
	c.notef("schemalog: There is no subject %q, so nothing was compared.%s If it is meant to be new, pass --new.",
		a.GetForecast().GetOutcome().GetSubject(), didYouMean(a.GetSimilarSubjects()))
}

// printAssessment says what registering would do.
func printAssessment(c *console, entry *plan.Entry, a *pb.Assessment) {
	forecast, outcome := a.GetForecast(), a.GetForecast().GetOutcome()
	path, subject, level := safe(entry.File.Path), safe(outcome.GetSubject()), safe(forecast.GetLevel())
	switch {
	case !outcome.GetAccepted():
		c.printf("%s %s cannot be the next version of %s (level %s).\n", c.paint(red, "Refused:"), path, subject, level)
	case outcome.GetChanged():
		c.printf("%s %s would be version %d of %s (level %s).\n", c.paint(green, "Accepted:"), path, outcome.GetVersion(), subject, level)
	default:
		c.printf("%s %s is version %d of %s, with ID %d.\n", c.paint(green, "Already registered:"), path, outcome.GetVersion(), subject, outcome.GetId())
	}
	printDetails(c, entry, a)
}

// printDetails prints what follows the first line of a verdict.
func printDetails(c *console, entry *plan.Entry, a *pb.Assessment) {
	forecast, outcome := a.GetForecast(), a.GetForecast().GetOutcome()
	if len(entry.References) > 0 {
		c.printf("It refers to %s.\n", safe(referenceList(entryInput(entry).GetReferences())))
	}
	printSuperseded(c, "", forecast)
	if changes := forecast.GetComparison().GetChanges(); len(changes) > 0 {
		c.printf("\n%s from version %d:\n", counted(len(changes), "change"), forecast.GetLatest().GetVersion())
		printChanges(c, "  ", changes)
	}
	if !outcome.GetAccepted() {
		c.printf("\n")
		printRefusal(c, "", outcome.GetError())
		return
	}
	if forecast.GetComparison() != nil {
		c.printf("\n%s\n", upgradeAdvice(forecast.GetComparison()))
	}
	if ignored := a.GetIgnored(); len(ignored) > 0 {
		c.printf("\n%s %s looks only at the latest version, but this schema is incompatible with version %d, whose data or readers may still be about:\n",
			c.paint(yellow, "Warning:"), safe(forecast.GetLevel()), ignored[0].GetVersion())
		printFindings(c, "  ", ignored)
	} else if unchecked := a.GetUncheckedVersions(); unchecked > 0 && forecast.GetLevel() != "NONE" {
		c.printf("%s\n", c.paint(dim, "The search for breaks that the level ignores left out the oldest "+counted(int(unchecked), "version")+"."))
	}
}

// printSuperseded warns of a file that is an old version: registering it does not make it the latest.
func printSuperseded(c *console, indent string, forecast *pb.Forecast) {
	if isSuperseded(forecast) {
		c.printf("%s%s version %d stays the latest. To go back, run `schemalog rollback` with --to %d.\n",
			indent, c.paint(yellow, "Warning:"), forecast.GetLatest().GetVersion(), forecast.GetOutcome().GetVersion())
	}
}

func isSuperseded(forecast *pb.Forecast) bool {
	number := forecast.GetOutcome().GetVersion()
	return number > 0 && number < forecast.GetLatest().GetVersion()
}

// printNearest explains a lookup's miss, unless the changes above have done so.
func printNearest(c *console, a *pb.Assessment, asked bool) {
	nearest := a.GetNearest()
	isLatest := nearest.GetVersion() == a.GetForecast().GetLatest().GetVersion()
	if nearest == nil || !asked && (isLatest && nearest.GetReason() == "" || !a.GetForecast().GetOutcome().GetAccepted()) {
		return
	}
	c.printf("\nA lookup of this schema misses. The nearest is version %d", nearest.GetVersion())
	if nearest.GetReason() != "" {
		c.printf(", but %s", safe(nearest.GetReason()))
	}
	if isLatest || len(nearest.GetChanges()) == 0 {
		c.printf(".\n")
		return
	}
	c.printf(":\n")
	printChanges(c, "  ", nearest.GetChanges())
}
