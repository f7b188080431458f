package protobuf

import (
	"regexp"
	"strconv"
	"strings"
)

// Confluent stores some text that is not Protobuf: names with a dash, a dot
// or a digit in front, maps in oneofs and maps, lists as option values, names
// and numbers in one reserved statement, and a NUL in a string. So that such a
// version can still be compared with its successor, each of these is swapped
// for something that protocompile takes, and swapped back in the file.

const (
	maskPrefix = "schemalog_mask_"
	listMask   = maskPrefix + "list"
)

var (
	looseToken = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?|map<[\w.\-, <]+>*|[\d.]+[eE]\+\d+|[\w.-]+|\S`)
	plainName  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// soundToken matches what needs no mask where a type or a value may stand.
	soundToken    = regexp.MustCompile(`^(?:\.?[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*|-?(?:0[xX][\da-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|inf|nan)|[^\w].*)$`)
	suffixedFloat = regexp.MustCompile(`^-?\d+\.?\d*(?:[eE]-?\d+)?[fF]$`)
	namesNext     = map[string]bool{"message": true, "enum": true, "service": true, "oneof": true, "rpc": true}
)

// parseMasked tries again on a text that protocompile refuses. With strict it
// masks only what protoc accepts too: a float such as 1.5f in an aggregate.
func (r *reading) parseMasked(source string, strict bool) bool {
	if !strings.ContainsAny(source, ";{") || strings.Contains(source, maskPrefix) || strict && !hasSuffixedFloat(source) {
		return false
	}
	r.unmask = map[string]string{}
	tokens := looseToken.FindAllString(source, -1)
	var masked strings.Builder
	var closers []string
	inReserved := false
	for i, token := range tokens {
		previous, next := tokenAt(tokens, i-1), tokenAt(tokens, i+1)
		inReserved = token == "reserved" && next != ":" && next != "=" || inReserved && token != ";"
		switch {
		case suffixedFloat.MatchString(token) && (previous == ":" || previous == "," || previous == "["):
			token = r.mask(token)
		case strict:
		case isQuoted(token):
			token = strings.ReplaceAll(token, "\x00", `\000`)
		case token == "," && inReserved && isQuoted(previous) != isQuoted(next):
			token = "; reserved"
		case token == "[" && previous == "=":
			token, closers = "{"+listMask+": [", append(closers, "]}")
		case token == "[":
			closers = append(closers, "]")
		case token == "]" && len(closers) > 0:
			token, closers = closers[len(closers)-1], closers[:len(closers)-1]
		case needsMask(previous, token, next):
			token = r.mask(token)
		}
		masked.WriteString(token + " ")
	}
	tree, err := parseTree(masked.String(), []byte(masked.String()))
	r.tree = tree
	return err == nil
}

func (r *reading) mask(token string) string {
	mask := maskPrefix + strconv.Itoa(len(r.unmask))
	r.unmask[mask] = token
	return mask
}

func needsMask(previous, token, next string) bool {
	switch {
	case plainName.MatchString(token) || len(token) == 1 && !isDigit(token[0]) || previous == ")":
		return false
	case strings.HasPrefix(token, "map<"):
		return plainName.MatchString(next)
	case next == "=":
		return !isDigit(token[0])
	case previous == "=" && strings.Contains(token, ".") && !strings.ContainsAny(token[:1], "-.0123456789"):
		return true
	}
	return namesNext[previous] || !soundToken.MatchString(token)
}

// unmaskMap turns a field whose type was a masked map into that map.
func (r *reading) unmaskMap(f *field) {
	inner, isMap := strings.CutPrefix(f.typeName, "map<")
	if !isMap {
		return
	}
	key, val, _ := strings.Cut(strings.TrimSuffix(inner, ">"), ",")
	if val = strings.TrimSpace(val); f.label != noLabel || val == "" || strings.Count(f.typeName, "<") != strings.Count(f.typeName, ">") {
		r.fail(f.at, "map %s must read map<key, value>, with no label", f.name)
	}
	r.makeMap(f, typeRef{typeName: strings.TrimSpace(key)}, typeRef{typeName: val})
}

// hasSuffixedFloat spares most faulty texts the second try.
func hasSuffixedFloat(source string) bool {
	isApart := func(c rune) bool { return strings.ContainsRune(" \t\r\n:,;[]}>", c) }
	for word := range strings.FieldsFuncSeq(source, isApart) {
		if suffixedFloat.MatchString(word) {
			return true
		}
	}
	return false
}

func tokenAt(tokens []string, i int) string {
	if i < 0 || i >= len(tokens) {
		return ""
	}
	return tokens[i]
}

func isQuoted(token string) bool { return token != "" && (token[0] == '"' || token[0] == '\'') }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
