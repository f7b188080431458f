package httpapi

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"strconv"

	"github.com/schemalog/schemalog/registry"
)

// unchunkedBytes is the most for which net/http works out Content-Length itself.
const unchunkedBytes = 2048

func (c *call) send(body []byte) error {
	header := c.w.Header()
	header["Content-Type"] = c.mediaType
	if len(body) >= unchunkedBytes {
		header["Content-Length"] = []string{strconv.Itoa(len(body))}
	}
	c.w.WriteHeader(c.status)
	// A client that has gone away has nothing left to be told.
	_, _ = c.w.Write(body)
	return nil
}

func (c *call) sendNothing() error {
	c.status = http.StatusNoContent
	c.w.WriteHeader(c.status)
	return nil
}

func (c *call) sendText(text string) error {
	c.buf = append(c.buf[:0], text...)
	return c.send(c.buf)
}

// errorBody has no other fields, since old clients fail on any.
type errorBody struct {
	Code    registry.Code `json:"error_code"`
	Message string        `json:"message"`
}

func (c *call) fail(err *registry.Error) {
	if c.status = err.Code.Status(); c.status == http.StatusServiceUnavailable || c.status == http.StatusTooManyRequests {
		c.w.Header().Set("Retry-After", "1")
	}
	_ = sendJSON(c, errorBody{err.Code, err.Message})
}

var answerOptions = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// appendJSON is for this package's shapes, which hold nothing that JSON cannot spell.
func appendJSON[T any](b []byte, value T) []byte {
	encoded, _ := json.Marshal(value, answerOptions)
	return append(b, encoded...)
}

func sendJSON[T any](c *call, value T) error {
	c.buf = appendJSON(c.buf[:0], value)
	return c.send(c.buf)
}

// A shape says which of a schema's names an answer shows.
type shape uint8

const (
	showSubject shape = 1 << iota
	showVersion
	showID

	wholeShape      = showSubject | showVersion | showID
	registeredShape = showVersion | showID
	byIDShape       = showSubject | showVersion
	byGUIDShape     = shape(0)
)

func (c *call) sendSchema(s *registry.Schema, shown shape) error {
	c.buf = appendSchema(c.buf[:0], s, shown)
	return c.send(c.buf)
}

// appendSchema is written out because nearly every answer is one of these.
func appendSchema(b []byte, s *registry.Schema, shown shape) []byte {
	b = append(b, '{')
	if shown&showSubject != 0 && s.Subject != "" {
		b = append(appendString(append(b, `"subject":`...), s.Subject), ',')
	}
	if shown&showVersion != 0 {
		b = append(strconv.AppendInt(append(b, `"version":`...), int64(s.Version), 10), ',')
	}
	if shown&showID != 0 {
		b = append(strconv.AppendInt(append(b, `"id":`...), int64(s.ID), 10), ',')
	}
	b, _ = s.GUID.AppendText(append(b, `"guid":"`...))
	b = appendString(append(b, `","schemaType":`...), s.Type)
	b = appendIf(b, len(s.References) > 0, `,"references":`, s.References)
	b = appendIf(b, s.Metadata != nil, `,"metadata":`, s.Metadata)
	b = appendIf(b, s.RuleSet != nil, `,"ruleSet":`, s.RuleSet)
	if s.Text != "" {
		b = appendString(append(b, `,"schema":`...), s.Text)
	}
	b = appendIf(b, len(s.Tags) > 0, `,"schemaTags":`, s.Tags)
	if s.Stored {
		b = strconv.AppendInt(append(b, `,"ts":`...), s.Timestamp, 10)
		b = strconv.AppendBool(append(b, `,"deleted":`...), s.Deleted)
	}
	b = appendIf(b, len(s.Aliases) > 0, `,"aliases":`, s.Aliases)
	b = appendIf(b, len(s.Associations) > 0, `,"associations":`, s.Associations)
	return append(b, '}')
}

func appendIf[T any](b []byte, present bool, name string, value T) []byte {
	if !present {
		return b
	}
	return appendJSON(append(b, name...), value)
}
