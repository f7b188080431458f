package avro

import (
	"fmt"
	"math"
	"strconv"

	"github.com/schemalog/schemalog/compat/jsontree"
)

// A measure is what a logical type's values stand for.
type measure string

const (
	amount     measure = "decimal"
	bigAmount  measure = "big-decimal"
	identifier measure = "uuid"
	day        measure = "date"
	timeOfDay  measure = "time"
	moment     measure = "timestamp"
	period     measure = "duration"
)

// A logical is a logical type that is valid where it stands.
type logical struct {
	name    string
	measure measure
	// scale counts the digits after the point, in a decimal or in seconds.
	scale     int
	precision int
}

// logicalTypes are the specification's, decimal aside.
var logicalTypes = []struct {
	logical
	on   kind
	size int
}{
	{logical{name: "big-decimal", measure: bigAmount}, bytesKind, 0},
	{logical{name: "uuid", measure: identifier}, stringKind, 0},
	{logical{name: "uuid", measure: identifier}, fixedKind, 16},
	{logical{name: "duration", measure: period}, fixedKind, 12},
	{logical{name: "date", measure: day}, intKind, 0},
	{logical{name: "time-millis", measure: timeOfDay, scale: 3}, intKind, 0},
	{logical{name: "time-micros", measure: timeOfDay, scale: 6}, longKind, 0},
	{logical{name: "timestamp-millis", measure: moment, scale: 3}, longKind, 0},
	{logical{name: "timestamp-micros", measure: moment, scale: 6}, longKind, 0},
	{logical{name: "timestamp-nanos", measure: moment, scale: 9}, longKind, 0},
	{logical{name: "local-timestamp-millis", measure: moment, scale: 3}, longKind, 0},
	{logical{name: "local-timestamp-micros", measure: moment, scale: 6}, longKind, 0},
	{logical{name: "local-timestamp-nanos", measure: moment, scale: 9}, longKind, 0},
}

// logicalOf returns nil for a logical type that is absent, unknown or invalid:
// the specification says to ignore those.
func logicalOf(n *node) *logical {
	written := n.prop("logicalType")
	if !written.Is(jsontree.String) {
		return nil
	}
	if written.Text == "decimal" {
		return decimalOf(n)
	}
	for i := range logicalTypes {
		if row := &logicalTypes[i]; row.name == written.Text && row.on == n.kind && row.size == n.size {
			return &row.logical
		}
	}
	return nil
}

func decimalOf(n *node) *logical {
	precision, ok := integer(n.prop("precision"), 32)
	var scale int64
	if written := n.prop("scale"); ok && written != nil {
		scale, ok = integer(written, 32)
	}
	room := n.kind == bytesKind || n.kind == fixedKind && float64(precision) <= math.Log10(2)*(8*float64(n.size)-1)
	if !ok || !room || precision < 1 || scale < 0 || scale > precision {
		return nil
	}
	return &logical{name: "decimal", measure: amount, scale: int(scale), precision: int(precision)}
}

// integer reads a JSON integer that fits in so many bits.
func integer(value *jsontree.Node, bits int) (int64, bool) {
	if !value.IsInteger() {
		return 0, false
	}
	i, err := strconv.ParseInt(value.Text, 10, bits)
	return i, err == nil
}

func (l *logical) is(m measure) bool { return l != nil && l.measure == m }

func (l *logical) String() string {
	if l.measure == amount {
		return fmt.Sprintf("decimal %d,%d", l.precision, l.scale)
	}
	return l.name
}
