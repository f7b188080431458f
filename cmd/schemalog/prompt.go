package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/term"
)

// confirmFlags belong to every command that destroys or withdraws something.
type confirmFlags struct {
	Yes bool `short:"y" help:"Go ahead without asking."`
}

// confirm returns nil if --yes was given, or the person at the terminal says yes.
func (f confirmFlags) confirm(ctx context.Context, c *console, question string) error {
	if f.Yes {
		return nil
	}
	if _, ok := terminal(c.in); !ok {
		return errors.New("nothing was changed: there is no terminal to ask on, so pass --yes to go ahead")
	}
	fmt.Fprintf(c.err, "%s [y/N] ", safe(question))
	answer, err := interruptible(ctx, c.readLine)
	if err != nil {
		return err
	}
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return answerNo(errors.New("nothing was changed"))
	}
	return nil
}

// askPassword asks twice on a terminal, unseen, and otherwise reads one line.
func (c *console) askPassword(ctx context.Context) (string, error) {
	fd, ok := terminal(c.in)
	if !ok {
		return interruptible(ctx, c.readLine)
	}
	if echoing, err := term.GetState(fd); err == nil {
		defer func() { _ = term.Restore(fd, echoing) }() // an interrupted read does not
	}
	var typed [2]string
	for i, prompt := range []string{"Password: ", "Once more: "} {
		fmt.Fprint(c.err, prompt)
		text, err := interruptible(ctx, func() (string, error) {
			text, err := term.ReadPassword(fd)
			return string(text), err
		})
		fmt.Fprintln(c.err)
		if err != nil {
			return "", err
		}
		typed[i] = text
	}
	if typed[0] != typed[1] {
		return "", errors.New("the two passwords differ")
	}
	return typed[0], nil
}

func (c *console) readLine() (string, error) {
	line, err := bufio.NewReader(c.in).ReadString('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	return strings.TrimRight(line, "\r\n"), nil
}

// interruptible lets Ctrl-C end a wait for input. The read is abandoned.
func interruptible(ctx context.Context, read func() (string, error)) (string, error) {
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return "", errors.New("interrupted")
	}
}
