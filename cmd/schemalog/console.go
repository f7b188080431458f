package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// outputFlags belong to every command that reports.
type outputFlags struct {
	JSON bool `help:"Print JSON instead of text."`
}

// console is a command's standard streams. Answers go to out; progress,
// questions and errors go to err.
type console struct {
	in       io.Reader
	out, err io.Writer
	colour   bool
	// pending is out for as long as [console.buffered] runs.
	pending *bufio.Writer
}

func newConsole(in io.Reader, out, err io.Writer) *console {
	_, outIsTerminal := terminal(out)
	colour := outIsTerminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return &console{in: in, out: out, err: err, colour: colour}
}

// terminal returns the descriptor of a stream that is a terminal.
func terminal[Stream any](stream Stream) (fd int, ok bool) {
	file, ok := any(stream).(*os.File)
	if !ok {
		return 0, false
	}
	fd = int(file.Fd())
	return fd, term.IsTerminal(fd)
}

// printf prints as it is told: pass users' text through [safe] or [safeLines].
func (c *console) printf(format string, args ...any) { fmt.Fprintf(c.out, format, args...) }

// buffered saves a long answer a system call for each line.
func (c *console) buffered(printAll func()) {
	direct := c.out
	c.pending = bufio.NewWriterSize(direct, 64<<10)
	c.out = c.pending
	printAll()
	_ = c.pending.Flush() // as with printf
	c.out, c.pending = direct, nil
}

// notef prints a line for the person watching, outside the answer.
func (c *console) notef(format string, args ...any) {
	if c.pending != nil {
		_ = c.pending.Flush() // the note belongs after what was printed
	}
	fmt.Fprintln(c.err, safeLines(fmt.Sprintf(format, args...)))
}

func (c *console) printError(err error) { c.notef("schemalog: %v", err) }

// printJSON prints one indented value. For a protobuf message, pass protojson's
// bytes as a json.RawMessage.
func (c *console) printJSON(value any) error { return c.encode(value, "  ") }

// printJSONLine prints one value on one line.
func (c *console) printJSONLine(value any) error { return c.encode(value, "") }

func (c *console) encode(value any, indent string) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// JSON leaves C1 controls and direction overrides as they are.
	_, err := io.WriteString(c.out, escaped(text.String(), "\n", func(char string) string {
		r, _ := utf8.DecodeRuneInString(char)
		var units strings.Builder
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&units, `\u%04x`, unit)
		}
		return units.String()
	}))
	return err
}

// safe makes text fit for one line of a terminal: what could move the cursor,
// recolour or reorder the line is shown as an escape.
func safe(text string) string { return escaped(text, "", goEscape) }

// safeLines is [safe] for text whose line feeds and tabs are wanted.
func safeLines(text string) string {
	return escaped(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t", goEscape)
}

func goEscape(char string) string { return strings.Trim(strconv.QuoteToASCII(char), `"`) }

func escaped(text, keep string, escape func(char string) string) string {
	var out strings.Builder
	done := 0
	for i, r := range text {
		if r >= ' ' && r <= '~' || strings.ContainsRune(keep, r) {
			continue
		}
		_, size := utf8.DecodeRuneInString(text[i:])
		invalid := r == utf8.RuneError && size == 1
		if invalid || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			out.WriteString(text[done:i])
			out.WriteString(escape(text[i : i+size]))
			done = i + size
		}
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

// style is an ANSI graphic rendition.
type style string

const (
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

// paint returns text in a style, if the output takes colour.
func (c *console) paint(s style, text string) string {
	if !c.colour {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// printTable prints aligned columns under a header. It makes every cell [safe].
func (c *console) printTable(header []string, rows [][]string) {
	widths := make([]int, len(header))
	for _, row := range append([][]string{header}, rows...) {
		for i, cell := range row {
			widths[i] = max(widths[i], uniseg.StringWidth(safe(cell)))
		}
	}
	line := func(row []string) string {
		var text strings.Builder
		for i, cell := range row {
			cell = safe(cell)
			text.WriteString(cell + strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell)+2))
		}
		return strings.TrimRight(text.String(), " ")
	}
	c.printf("%s\n", c.paint(bold, line(header)))
	for _, row := range rows {
		c.printf("%s\n", line(row))
	}
}

// progress starts a bar, which shows only on a terminal. Pass a total of -1 if
// it is unknown. Call Set64 or Add64 on it, then Finish, which clears it.
func (c *console) progress(doing string, total int64) *progressbar.ProgressBar {
	_, visible := terminal(c.err)
	return progressbar.NewOptions64(max(total, -1),
		progressbar.OptionSetWriter(c.err), progressbar.OptionSetVisibility(visible && total != 0),
		progressbar.OptionSetDescription(safe(doing)), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
}
