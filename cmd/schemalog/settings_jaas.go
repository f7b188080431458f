package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	// The last alternative catches a quote that is never closed.
	jaasToken  = regexp.MustCompile(`(?s)//[^\n]*|/\*.*?\*/|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[{}=;]|[^\s{}=;"']+|["']`)
	jaasEscape = regexp.MustCompile(`(?s)\\.`)

	errJAAS = errors.New(`it is not of the form: LOGIN-MODULE required name="value" …;`)
)

// parseJAAS returns the options of a login module: the only one in text, or the
// first in the named section. Its errors quote nothing, as text holds secrets.
func parseJAAS(text, section string) (map[string]string, error) {
	tokens := slices.DeleteFunc(jaasToken.FindAllString(text, -1), func(token string) bool {
		return strings.HasPrefix(token, "//") || strings.HasPrefix(token, "/*")
	})
	if section != "" {
		at := slices.Index(tokens, section)
		if at < 0 || at+1 == len(tokens) || tokens[at+1] != "{" {
			return nil, fmt.Errorf("the file has no %s section", section)
		}
		tokens = tokens[at+2:]
	}
	if end := slices.Index(tokens, ";"); end >= 0 {
		tokens = tokens[:end]
	}
	if len(tokens) < 2 || (len(tokens)-2)%3 != 0 || slices.Contains(tokens, `"`) || slices.Contains(tokens, `'`) {
		return nil, errJAAS
	}
	if !slices.ContainsFunc([]string{"PlainLoginModule", "ScramLoginModule", "OAuthBearerLoginModule"},
		func(known string) bool { return strings.HasSuffix(tokens[0], known) }) {
		return nil, errors.New("its login module is not Kafka's PlainLoginModule, ScramLoginModule or OAuthBearerLoginModule")
	}
	options := map[string]string{}
	for option := range slices.Chunk(tokens[2:], 3) {
		if option[1] != "=" {
			return nil, errJAAS
		}
		options[unquoteJAAS(option[0])] = unquoteJAAS(option[2])
	}
	return options, nil
}

// unquoteJAAS follows java.io.StreamTokenizer, but for its octal escapes.
func unquoteJAAS(token string) string {
	if token[0] != '"' && token[0] != '\'' {
		return token
	}
	return jaasEscape.ReplaceAllStringFunc(token[1:len(token)-1], func(escape string) string {
		if i := strings.Index("abfnrtv", escape[1:]); i >= 0 {
			return "\a\b\f\n\r\t\v"[i : i+1]
		}
		return escape[1:]
	})
}
