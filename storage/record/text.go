package record

import (
	"encoding/json/jsontext"
	"errors"
	"sync"
)

// SchemaText is a schema's text inside JSON. Read as a plain string, each
// would leave behind an unescaped copy of itself for the collector.
type SchemaText string

// scratch holds buffers for texts on their way to a string or a hash.
var scratch = sync.Pool{New: func() any { return new([]byte) }}

// UnmarshalJSONFrom reads a string, and leaves other kinds to the decoder.
func (t *SchemaText) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '"' {
		return errors.ErrUnsupported
	}
	quoted, err := dec.ReadValue()
	if err != nil {
		return err
	}
	buf := scratch.Get().(*[]byte)
	defer scratch.Put(buf)
	// The decoder has already refused what its options do not allow.
	*buf, _ = jsontext.AppendUnquote((*buf)[:0], quoted)
	*t = SchemaText(*buf)
	return nil
}
