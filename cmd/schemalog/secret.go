package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/alecthomas/kong"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// secret is a flag's value that must not be shown. Each has a twin, named
// with -file, because other users of a machine can see a command line.
type secret string

// Decode takes the next word whatever it looks like: kong would quote one that
// begins with a dash in its error.
func (s *secret) Decode(ctx *kong.DecodeContext) error {
	token := ctx.Scan.Pop()
	if token.IsEOL() {
		return errors.New("it needs a value")
	}
	*s = secret(fmt.Sprint(token.Value))
	return nil
}

func (secret) String() string   { return "(secret)" }
func (secret) GoString() string { return "(secret)" }

// secrets reads secrets and keeps the first error.
type secrets struct{ err error }

// read returns the secret of a flag, or of the file that its twin names.
func (s *secrets) read(flag string, value secret, file string) string {
	if file == "" || s.err != nil {
		return string(value)
	}
	if value != "" {
		s.err = fmt.Errorf("give --%s or --%[1]s-file, not both", flag)
		return ""
	}
	text, err := readText(file)
	text = strings.TrimRight(text, "\r\n")
	if cause, ok := errors.AsType[*os.PathError](err); ok {
		// Without the path, which may be the secret given to the wrong flag.
		s.err = fmt.Errorf("--%s-file cannot be read: %w", flag, cause.Err)
	} else if text == "" {
		s.err = fmt.Errorf("--%s-file: %s is empty", flag, file)
	}
	return text
}

// readText reads a file as UTF-8, or as what its byte order mark says.
func readText(path string) (string, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return string(text), err
}
