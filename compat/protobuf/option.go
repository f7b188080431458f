package protobuf

import (
	"slices"
	"strings"
)

// An option is `name = value`, `(name) = value` or `(name).path = value`.
type option struct {
	name     string
	isCustom bool
	// path holds the parts after the name, an extension as "[name]".
	path  []string
	value value
	// extension declares a custom option, if anything in reach does.
	extension *field
}

type valueKind uint8

const (
	// wordValue is an identifier, such as true or an enum's value.
	wordValue valueKind = iota
	numberValue
	stringValue
	// bytesValue is a string that prints with every byte outside ASCII escaped.
	bytesValue
	aggregateValue
	listValue
)

// A value is the right-hand side of an option. A number keeps its spelling.
type value struct {
	kind    valueKind
	text    string
	entries []entry
	items   []value
}

// An entry is one key of an aggregate, an extension as "[name]". No key occurs twice.
type entry struct {
	key       string
	value     value
	extension *field
}

func stringOf(text string) value { return value{kind: stringValue, text: text} }

func listOf(items []value) value { return value{kind: listValue, items: items} }

func aggregateOf(entries ...entry) value { return value{kind: aggregateValue, entries: entries} }

// elements reads a single value as a list of one.
func (v value) elements() []value {
	if v.kind == listValue {
		return v.items
	}
	return []value{v}
}

// get returns the values under a key of an aggregate.
func (v value) get(key string) []value {
	for _, e := range v.entries {
		if e.key == key {
			return e.value.elements()
		}
	}
	return nil
}

// gather turns the values of a repeated key into one list, at the key's first place.
func gather(entries []entry) []entry {
	places := make(map[string]int, len(entries))
	var gathered []entry
	for _, e := range entries {
		if i, seen := places[e.key]; seen {
			gathered[i].value = listOf(append(gathered[i].value.elements(), e.value.elements()...))
			continue
		}
		places[e.key] = len(gathered)
		e.value.items = slices.Clip(e.value.items)
		gathered = append(gathered, e)
	}
	return gathered
}

// nested returns the value with the path folded in: `(o).a = 1` gives `{a: 1}`.
func (o option) nested() value {
	v := o.value
	for _, key := range slices.Backward(o.path) {
		v = aggregateOf(entry{key: key, value: v})
	}
	return v
}

// mergeOptions folds options of one name into one. Aggregates are joined, and
// a key that several of them set lists each value once; otherwise the last wins.
func mergeOptions(options []option) option {
	merged := options[len(options)-1]
	merged.value, merged.path = merged.nested(), nil
	if merged.value.kind != aggregateValue {
		return merged
	}
	var entries []entry
	setters := map[string]int{}
	for _, o := range options {
		for _, e := range o.nested().entries {
			entries = append(entries, e)
			setters[e.key]++
		}
	}
	entries = gather(entries)
	for i, e := range entries {
		if setters[e.key] > 1 {
			entries[i].value = listOf(distinct(e.value.items, value.String))
		}
	}
	merged.value = aggregateOf(entries...)
	return merged
}

// distinct keeps the first item of each key.
func distinct[T any, K comparable](items []T, key func(T) K) []T {
	var kept []T
	for _, group := range groupBy(items, key) {
		kept = append(kept, group[0])
	}
	return kept
}

// groupBy groups items by key, in order of first appearance.
func groupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	places := map[K]int{}
	var groups [][]T
	for _, item := range items {
		k := key(item)
		i, seen := places[k]
		if !seen {
			i, places[k] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

func (o option) bareName() string { return strings.TrimPrefix(o.name, ".") }

// lookUpOption returns the merged value of the options with a name, or the zero value.
func lookUpOption(options []option, name string) value {
	var found []option
	for _, o := range options {
		if o.bareName() == name {
			found = append(found, o)
		}
	}
	if found == nil {
		return value{}
	}
	return mergeOptions(found).value
}

// feature returns the setting of an editions feature, if the options have one.
func feature(options []option, name string) string {
	return lookUpOption(options, "features").textAt(name)
}

// textAt returns the first scalar under a key of an aggregate, or "".
func (v value) textAt(key string) string {
	if values := v.get(key); len(values) > 0 {
		return values[0].text
	}
	return ""
}
