package main

import (
	"context"
	"errors"
	"strings"
	"unicode"

	"golang.org/x/crypto/bcrypt"
)

type passwdCommand struct {
	Name string `arg:"" help:"The user's name. The password is asked for, or read from standard input."`
}

func (cmd *passwdCommand) Run(ctx context.Context, c *console) error {
	unfit := func(r rune) bool { return r == ':' || unicode.IsSpace(r) || unicode.IsControl(r) }
	if cmd.Name == "" || cmd.Name[0] == '#' || strings.ContainsFunc(cmd.Name, unfit) {
		return errors.New("a user's name cannot be empty, begin with #, or hold a colon or a space")
	}
	password, err := c.askPassword(ctx)
	if err != nil {
		return err
	}
	if password == "" {
		return errors.New("the password is empty")
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
	if err != nil {
		return err
	}
	c.printf("%s:%s\n", cmd.Name, hash)
	return nil
}
