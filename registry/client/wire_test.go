package client

import (
	"slices"
	"testing"
)

// FuzzFraming checks that any bytes are either refused or understood, and that what is understood survives being written again.
func FuzzFraming(f *testing.F) {
	f.Add([]byte{})
	f.Add([]byte("\x00\x00\x00\x00\x26\x02\x06Ann"))
	f.Add([]byte("\x00\x00\x00\x02\x2c\x04\x02\x02\x08\x05"))
	f.Add([]byte("\x010123456789abcdef\x02\x02"))
	f.Add([]byte("\x00\xff\xff\xff\xff\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Add([]byte("\x00\x00\x00\x00\x01\x02\x01"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var m mark
		rest, ok := cutMark(data, &m)
		if !ok {
			if !slices.Equal(rest, data) || errNoMark("the record", data) == nil {
				t.Fatalf("%x was refused but cut to %x", data, rest)
			}
			return
		}
		if again := append(m.append(nil), rest...); !slices.Equal(again, data) {
			t.Fatalf("%x was written again as %x", data, again)
		}
		path, payload, err := cutMessagePath(rest)
		if err != nil {
			return
		}
		if len(path)+len(payload) >= len(rest) || slices.ContainsFunc(path, func(index int) bool { return index < 0 }) {
			t.Fatalf("%x gave the path %v and the payload %x", rest, path, payload)
		}
		if slices.Equal(path, []int{0}) {
			path = nil
		}
		path2, payload2, err := cutMessagePath(append(appendMessagePath(nil, path), payload...))
		if err != nil || !slices.Equal(path, path2) || !slices.Equal(payload, payload2) {
			t.Fatalf("%v and %x came back as %v and %x: %v", path, payload, path2, payload2, err)
		}
	})
}
