package registry

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/schemalog/schemalog/storage/record"
)

// Latest stands for the newest live version where a version number is expected.
const Latest int32 = -1

// GlobalScope is the scope that every context's config and mode fall back on.
const GlobalScope = ":" + record.GlobalContext + ":"

// A SubjectVersion names one version.
type SubjectVersion struct {
	Subject string `json:"subject"`
	Version int32  `json:"version"`
}

// ParseVersion reads a version number or "latest".
func ParseVersion(text string) (int32, error) {
	trimmed := strings.TrimSpace(text)
	if strings.EqualFold(trimmed, "latest") {
		return Latest, nil
	}
	number, err := strconv.ParseInt(trimmed, 10, 32)
	if err != nil || checkVersion(int32(number)) != nil {
		return 0, invalidVersion(text)
	}
	return int32(number), nil
}

func checkVersion(number int32) error {
	if number < 1 && number != Latest {
		return invalidVersion(strconv.Itoa(int(number)))
	}
	return nil
}

func invalidVersion(text string) error {
	return Errorf(CodeInvalidVersion, "%.40q is not a version; give a number from 1 to 2147483647, or \"latest\".", text)
}

// IsContext reports whether a scope is a whole context, the default one included.
func IsContext(scope string) bool {
	_, name := record.Split(scope)
	return name == ""
}

// checkScopeName refuses a name that cannot be given a config or mode.
func checkScopeName(scope string) error {
	_, name := record.Split(scope)
	switch {
	case len(scope) > MaxSubjectBytes:
		return Errorf(CodeInvalidSubject, "A subject's name may have %d bytes at most, and this one has %d.", MaxSubjectBytes, len(scope))
	case !utf8.ValidString(scope):
		return Errorf(CodeInvalidSubject, "The subject %q is not UTF-8 text.", scope)
	case strings.ContainsFunc(scope, unicode.IsControl):
		return Errorf(CodeInvalidSubject, "The subject %q holds a control character; remove it.", scope)
	case name == "__GLOBAL" || name == "__EMPTY":
		return Errorf(CodeInvalidSubject, "The name %q is reserved; choose another subject.", name)
	}
	return nil
}

// checkSubjectName refuses a name that cannot be given a schema.
func (s *State) checkSubjectName(subject string) error {
	context, name := record.Split(subject)
	switch {
	case context == record.GlobalContext || context == record.AnyContext:
		return Errorf(CodeInvalidSubject, "The context %q holds no schemas; choose another.", context)
	case subject == "" || name == "" && s.engine.settings.RejectEmptySubject:
		return Errorf(CodeInvalidSubject, "The subject has no name.")
	}
	return checkScopeName(subject)
}

// ReferencedSubject is the subject that a reference, or an alias, in a referrer means.
func ReferencedSubject(referrer, written string) string {
	if record.ContextOf(written) != record.DefaultContext {
		return record.Canonical(written)
	}
	return record.Canonical(record.Join(record.ContextOf(referrer), written))
}

// Resolve gives the subject that a name in a request means: its canonical
// spelling, or its alias's target.
func (s *State) Resolve(subject string) string {
	subject = record.Canonical(subject)
	if config, ok := s.configs.Get(subject); ok && config.Alias != "" && subject != "" {
		return ReferencedSubject(subject, config.Alias)
	}
	return subject
}
