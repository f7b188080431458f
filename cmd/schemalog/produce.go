package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/client/dynamic"
)

const maxLineBytes = 64 << 20

type produceCommand struct {
	Records       recordFlags     `embed:""`
	SchemaVersion int32           `env:"-" xor:"schema" placeholder:"N" help:"Write with this version instead of the latest."`
	Schema        string          `env:"-" xor:"schema" placeholder:"FILE" help:"Register this .avsc, .proto or .json file and write with it."`
	File          schemaFileFlags `embed:""`
	Message       string          `env:"-" placeholder:"NAME" help:"The Protobuf message to write (default: the file's first)."`
	Header        bool            `env:"-" help:"Name the schema by its GUID in a header, not by an ID before the payload."`
	Wait          time.Duration   `env:"-" default:"1m" help:"How long to wait for the broker once the input has ended."`
	Output        outputFlags     `embed:""`
}

func (p *produceCommand) Run(ctx context.Context, c *console) error {
	registry, options, err := p.Records.open()
	if err != nil {
		return err
	}
	defer registry.Close()
	format, err := p.format(ctx, c, remoteOf(registry))
	if err != nil {
		return err
	}
	var keys *client.Serializer[json.RawMessage]
	framing := p.framing()
	if p.Records.KeySchema {
		if keys, err = client.NewSerializer(ctx, registry, p.Records.Topic, dynamic.JSON(dynamic.Options{}), append(framing, client.ForKey())...); err != nil {
			return err
		}
	}
	options = append(options, framing...)
	if p.SchemaVersion != 0 {
		options = append(options, client.UseVersion(p.SchemaVersion))
	}
	producer, err := client.NewProducer(ctx, registry, p.Records.Topic, format, options...)
	switch {
	case errors.Is(err, client.ErrIncompatible):
		return answerNo(err)
	case errors.Is(err, client.ErrNotFound) && p.Schema == "":
		return fmt.Errorf("%w; give a schema with --schema, or another subject with --subject", err)
	case err != nil:
		return err
	}
	return p.sendAll(ctx, c, producer, keys)
}

func (p *produceCommand) framing() []client.TopicOption {
	if p.Header {
		return []client.TopicOption{client.Framed(client.GUIDHeader)}
	}
	return nil
}

func (p *produceCommand) format(ctx context.Context, c *console, r remote) (format client.Format[json.RawMessage], err error) {
	options := dynamic.Options{Message: p.Message, PlainJSON: p.Records.PlainJSON}
	if p.Schema == "" {
		return dynamic.JSON(options), nil
	}
	file := proposalFlags{Subject: cmp.Or(p.Records.Subject, p.Records.Topic+"-value"), Path: p.Schema, File: p.File}
	entry, err := file.entry(ctx, c, r)
	if err != nil {
		return format, client.AsError(err)
	}
	options.Type, options.Text = string(entry.File.Type), entry.File.Text
	for _, ref := range entry.References {
		options.Imports = append(options.Imports, client.Import{Name: ref.Name, Subject: ref.Subject, Version: max(ref.Version, 0)})
	}
	return dynamic.JSON(options), nil
}

// A tally counts what the broker confirmed, and keeps the earliest failure.
type tally struct {
	mu   sync.Mutex
	sent int
	// lastSent is the highest line that was confirmed.
	lastSent   int
	failedLine int
	failure    error
	stop       context.CancelFunc
}

func (t *tally) note(line int, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		t.sent, t.lastSent = t.sent+1, max(t.lastSent, line)
	} else if t.failure == nil || line < t.failedLine {
		t.failedLine, t.failure = line, err
		t.stop()
	}
}

// sendAll stops at the first line that fails, and still delivers those before it.
func (p *produceCommand) sendAll(ctx context.Context, c *console, producer *client.Producer[json.RawMessage], keys *client.Serializer[json.RawMessage]) error {
	reading, stop := context.WithCancel(ctx)
	defer stop()
	t := tally{stop: stop}
	lines := readLines(reading, c.in)
	for line := receive(reading, lines); line.number > 0; line = receive(reading, lines) {
		message := client.Message[json.RawMessage]{Value: line.text}
		if line.err == nil && p.Records.enveloped() {
			message, line.err = openEnvelope(line.text, keys)
		}
		if line.err != nil {
			t.note(line.number, line.err)
			break
		}
		producer.SendAsync(reading, message, func(_ client.Receipt, err error) { t.note(line.number, err) })
	}
	flushing, cancel := context.WithTimeout(context.WithoutCancel(ctx), p.Wait)
	defer cancel()
	_ = producer.Close(flushing) // the records that are left report it

	schema := producer.Schema()
	if !p.Output.JSON {
		c.printf("Records sent to %s: %d (version %d of %s, ID %d)\n", safe(p.Records.Topic), t.sent, schema.Version, safe(schema.Subject), schema.ID)
	} else if err := c.printJSON(produceReport{p.Records.Topic, t.sent, schema.Subject, schema.Version, schema.ID, t.failedLine}); err != nil {
		return err
	}
	where := fmt.Sprint("stopped at line ", t.failedLine)
	if t.lastSent > t.failedLine {
		where = fmt.Sprintf("line %d failed when later ones, up to line %d, had already been sent", t.failedLine, t.lastSent)
	}
	switch err := fmt.Errorf("%s: %w", where, t.failure); {
	case t.failure == nil:
		return nil
	case errors.Is(err, client.ErrInvalid), errors.Is(err, client.ErrTooLarge):
		return answerNo(err)
	default:
		return err
	}
}

type produceReport struct {
	Topic      string `json:"topic"`
	Sent       int    `json:"sent"`
	Subject    string `json:"subject"`
	Version    int32  `json:"version"`
	ID         int32  `json:"id"`
	FailedLine int    `json:"failedLine,omitempty"`
}

type inputLine struct {
	number int
	text   []byte
	err    error
}

// readLines reads apart from its caller, whom an interrupt must reach while the input is silent.
func readLines(ctx context.Context, in io.Reader) <-chan inputLine {
	lines := make(chan inputLine, 64)
	send := func(line inputLine) {
		select {
		case lines <- line:
		case <-ctx.Done():
		}
	}
	go func() {
		defer close(lines)
		scanner := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
		scanner.Buffer(nil, maxLineBytes)
		number := 1
		for ; ctx.Err() == nil && scanner.Scan(); number++ {
			if text := bytes.TrimSpace(scanner.Bytes()); len(text) > 0 {
				send(inputLine{number: number, text: bytes.Clone(text)})
			}
		}
		if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
			send(inputLine{number: number, err: fmt.Errorf("%w: a line may have at most %d MiB", client.ErrTooLarge, maxLineBytes>>20)})
		} else if err != nil {
			send(inputLine{number: number, err: err})
		}
	}()
	return lines
}

// receive returns line 0 once the input or ctx has ended.
func receive(ctx context.Context, lines <-chan inputLine) (line inputLine) {
	if ctx.Err() == nil {
		select {
		case line = <-lines:
		case <-ctx.Done():
		}
	}
	return line
}
