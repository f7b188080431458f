// Command schemalog serves a schema registry, and works with one from the shell.
//
// This package holds flags, wiring and printing, with a file per command. A
// command is a struct in [commands] whose Run method may take a
// context.Context, which ends at SIGINT or SIGTERM, and a *[console].
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"reflect"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
)

type commands struct {
	Serve  serveCommand  `cmd:"" group:"Run" help:"Serve a registry."`
	Ready  readyCommand  `cmd:"" group:"Run" help:"Say whether a replica is ready."`
	Passwd passwdCommand `cmd:"" group:"Run" help:"Print a line for the users file."`

	Register registerCommand `cmd:"" group:"Schemas" help:"Add a schema file to a subject."`
	Get      getCommand      `cmd:"" group:"Schemas" help:"Print a schema."`
	Subjects subjectsCommand `cmd:"" group:"Schemas" help:"List subjects."`
	Versions versionsCommand `cmd:"" group:"Schemas" help:"List a subject's versions."`
	Config   configCommand   `cmd:"" group:"Schemas" help:"Show or set a compatibility level, and where it comes from."`
	Delete   deleteCommand   `cmd:"" group:"Schemas" help:"Delete a subject or a version."`

	Diff     diffCommand     `cmd:"" group:"Evolve" help:"Compare two files or versions, and say who must upgrade first."`
	Check    checkCommand    `cmd:"" group:"Evolve" help:"Give the verdict that registering a file would."`
	Impact   impactCommand   `cmd:"" group:"Evolve" help:"Say whom a new version would affect."`
	Plan     planCommand     `cmd:"" group:"Evolve" help:"Say what applying a folder of schemas would do."`
	Apply    applyCommand    `cmd:"" group:"Evolve" help:"Register a folder of schemas: all of it or none."`
	Usage    usageCommand    `cmd:"" group:"Evolve" help:"Say who has been seen using a subject."`
	Rollout  rolloutCommand  `cmd:"" group:"Evolve" help:"Show each version's share of a topic, and what its groups have yet to read."`
	Rollback rollbackCommand `cmd:"" group:"Evolve" help:"Make an earlier version the latest again."`

	Produce produceCommand `cmd:"" group:"Stream" help:"Send JSON Lines to a topic, encoded with its schema."`
	Consume consumeCommand `cmd:"" group:"Stream" help:"Print a topic's records as JSON Lines."`
	Watch   watchCommand   `cmd:"" group:"Stream" help:"Print the registry's changes as they happen."`

	Status  statusCommand  `cmd:"" group:"Operate" help:"Show the replicas, the leader and any problem."`
	History historyCommand `cmd:"" group:"Operate" help:"Show a subject's timeline, with the differences between versions."`
	Audit   auditCommand   `cmd:"" group:"Operate" help:"List who changed what, or verify the audit trail."`
	State   stateCommand   `cmd:"" group:"Operate" help:"Show the registry as it was at a time or an offset."`
	Doctor  doctorCommand  `cmd:"" group:"Operate" help:"Look for faults in any registry's log."`
	Backup  backupCommand  `cmd:"" group:"Operate" help:"Write the log's records to one file."`
	Restore restoreCommand `cmd:"" group:"Operate" help:"Fill an empty topic or data folder from a backup."`

	Version     versionCommand   `cmd:"" help:"Print the version."`
	VersionFlag kong.VersionFlag `name:"version" env:"-" help:"Print the version."`
}

const description = `A schema registry for Kafka, with Confluent's API.

A flag can also be set by the variable named beside it. The exit status is 0 if all is fine, 1 if the answer is no, and 2 if the command could not run.`

const (
	exitFine   = 0
	exitNo     = 1
	exitFailed = 2
)

// errNo ends a command that has printed its answer, and the answer is no.
// Wrapped in a longer error, it ends the same way and that error is printed.
var errNo = errors.New("the answer is no")

// answerNo makes err, which will be printed, an answer rather than a failure.
func answerNo(err error) error { return noError{err} }

type noError struct{ error }

func (e noError) Unwrap() []error { return []error{e.error, errNo} }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills at once
	os.Exit(run(ctx, os.Args[1:], newConsole(os.Stdin, os.Stdout, os.Stderr)))
}

func run(ctx context.Context, args []string, c *console) int {
	dropEmptyVariables()
	var answered bool // by --help or --version
	spelledOut := withHelpSpelledOut(args)
	parser := kong.Must(new(commands), withoutOtherCommands(spelledOut[0]),
		kong.Name("schemalog"), kong.Description(description), kong.DefaultEnvars("SCHEMALOG"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, FlagsLast: true}),
		kong.Writers(c.out, c.err), kong.Exit(func(int) { answered = true }),
		kong.Vars{"version": currentVersion().String(), "listen": defaultListen},
		kong.Bind(c), kong.BindFor(ctx),
	)
	parsed, err := parser.Parse(spelledOut)
	switch {
	case answered && len(args) > 0:
		return exitFine
	case answered:
		return exitFailed
	case err != nil:
		c.printError(err)
		fmt.Fprintf(c.err, "See `%s --help`.\n", commandOf(err))
		return exitFailed
	}
	err = parsed.Run()
	if err == nil {
		return exitFine
	}
	if err.Error() != errNo.Error() {
		c.printError(err)
	}
	if errors.Is(err, errNo) {
		return exitNo
	}
	return exitFailed
}

// withoutOtherCommands skips the flags of all but the named command. Building them takes half of a short run.
func withoutOtherCommands(name string) kong.Option {
	var others []string
	named := false
	for field := range reflect.TypeFor[commands]().Fields() {
		if _, isCommand := field.Tag.Lookup("cmd"); isCommand && strings.ToLower(field.Name) == name {
			named = true
		} else if isCommand {
			others = append(others, field.Name)
		}
	}
	if !named {
		return kong.IgnoreFields()
	}
	return kong.IgnoreFields(`^commands\.(` + strings.Join(others, "|") + `)$`)
}

// dropEmptyVariables makes an empty variable, as templates leave them, mean the flag's default.
func dropEmptyVariables() {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value == "" && strings.HasPrefix(name, "SCHEMALOG_") {
			_ = os.Unsetenv(name)
		}
	}
}

// withHelpSpelledOut reads "help serve", and no arguments at all, as --help.
func withHelpSpelledOut(args []string) []string {
	if len(args) == 0 {
		return []string{"--help"}
	}
	if args[0] == "help" {
		return append(args[1:len(args):len(args)], "--help")
	}
	return args
}

func commandOf(err error) string {
	if failure, ok := errors.AsType[*kong.ParseError](err); ok && failure.Context != nil && failure.Context.Selected() != nil {
		return failure.Context.Selected().FullPath()
	}
	return "schemalog"
}
