package httpapi

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

// bodyOptions read JSON as Confluent's Jackson does, on which clients rely: a
// repeated name keeps its last value, and one kind of scalar stands for another.
var bodyOptions = json.JoinOptions(jsontext.AllowDuplicateNames(true), json.WithUnmarshalers(json.JoinUnmarshalers(
	coerce("0tf", func(text string) (string, error) { return text, nil }),
	coerce("0tf", func(text string) (record.SchemaText, error) { return record.SchemaText(text), nil }),
	coerce(`0"`, func(text string) (bool, error) {
		if number, err := strconv.Atoi(text); err == nil {
			return number != 0, nil
		}
		return strconv.ParseBool(strings.TrimSpace(text))
	}),
	coerce(`0"`, func(text string) (int32, error) {
		number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || !(math.MinInt32 <= number && number <= math.MaxInt32) {
			return 0, errors.New("it is not a 32-bit whole number")
		}
		return int32(number), nil
	}),
	coerce(`"`, func(text string) (compat.EntityType, error) {
		entity := compat.EntityType(strings.ToLower(text))
		if entity != compat.RecordEntity && entity != compat.FieldEntity {
			return "", errors.New("it is neither sr_record nor sr_field")
		}
		return entity, nil
	}),
)))

// coerce reads a T from the text of a scalar whose kind is among kinds.
func coerce[T any](kinds string, convert func(text string) (T, error)) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(dec *jsontext.Decoder, into *T) error {
		if strings.IndexByte(kinds, byte(dec.PeekKind())) < 0 {
			return errors.ErrUnsupported
		}
		token, err := dec.ReadToken()
		if err == nil {
			*into, err = convert(token.String())
		}
		return err
	})
}

func readBody[T any](c *call) (*T, error) {
	if err := checkContentType(c.r.Header.Get("Content-Type")); err != nil {
		return nil, err
	}
	buffer := bytes.NewBuffer(c.buf[:0])
	_, err := buffer.ReadFrom(c.r.Body)
	if c.buf = buffer.Bytes(); err != nil {
		return nil, unreadBody(err)
	}
	var body *T
	if text := bytes.TrimPrefix(c.buf, []byte("\ufeff")); len(bytes.TrimSpace(text)) > 0 {
		if err := json.Unmarshal(text, &body, bodyOptions); err != nil {
			return nil, malformedBody(text, err)
		}
	}
	if body == nil {
		return nil, registry.Errorf(http.StatusUnprocessableEntity, "The request needs a JSON object as its body.")
	}
	return body, nil
}

func unreadBody(err error) error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return registry.Errorf(http.StatusRequestEntityTooLarge, "The request's body is over the limit of %d bytes.", tooLarge.Limit)
	}
	return registry.Errorf(registry.CodeBadRequest, "The request's body did not arrive whole: %v.", err)
}

func malformedBody(text []byte, err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return registry.Errorf(registry.CodeBadRequest, "The request's body is not JSON: %v.", compat.ErrorAt(string(text), int(syntax.ByteOffset), syntax.Err.Error()))
	}
	wrong, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok || wrong.JSONPointer == "":
		return registry.Errorf(registry.CodeBadRequest, "The request's body must be one JSON object.")
	case wrong.JSONPointer == "/schema":
		return registry.Errorf(registry.CodeBadRequest, `The field "schema" must be a string that holds the schema's text, with its quotes escaped.`)
	case wrong.Err != nil:
		return registry.Errorf(registry.CodeBadRequest, "The value at %.200q in the request's body cannot be used: %.200s.", wrong.JSONPointer, wrong.Err.Error())
	default:
		return registry.Errorf(registry.CodeBadRequest, "The value at %.200q in the request's body is of the wrong kind; /openapi.yaml has the shapes.", wrong.JSONPointer)
	}
}

// readRequest reads a submitted schema.
func (c *call) readRequest() (*registry.Request, error) {
	body, err := readBody[struct {
		registry.Request
		Type *string           `json:"schemaType"`
		Text record.SchemaText `json:"schema"`
	}](c)
	if err != nil {
		return nil, err
	}
	if body.Schema = string(body.Text); body.Type != nil {
		// Only an absent type means Avro.
		if body.Request.Type = *body.Type; *body.Type == "" {
			_, err = registry.FormatOf("")
		}
	}
	return &body.Request, err
}
