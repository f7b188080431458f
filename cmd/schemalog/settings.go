package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const confluentPrefix = "SCHEMA_REGISTRY_"

// settings turns Confluent's properties into serve's flags. Every property ends
// up taken, ignored or refused, and no message quotes a value that may be secret.
type settings struct {
	values   map[string]string // those not yet taken
	flags    map[string]*kong.Flag
	given    map[string]bool // flags that the operator set, which win
	ignored  []string
	problems []error
}

// applyConfluentSettings fills in the flags that were not given from --config
// and SCHEMA_REGISTRY_ variables. It returns the properties that have no effect.
func (cmd *serveCommand) applyConfluentSettings(parsed *kong.Context) (ignored []string, err error) {
	s := &settings{values: map[string]string{}, flags: map[string]*kong.Flag{}, given: map[string]bool{}}
	if cmd.Config != "" {
		if s.values, err = readProperties(cmd.Config); err != nil {
			return nil, fmt.Errorf("--config: %w", err)
		}
		if slices.ContainsFunc(s.remaining(), looksMisplaced) {
			return nil, fmt.Errorf("--config: %s is not in the form of schema-registry.properties: each line is NAME=VALUE, "+
				"with names such as kafkastore.bootstrap.servers", cmd.Config)
		}
	}
	maps.Copy(s.values, propertiesOfEnvironment(os.Environ()))
	for _, flag := range parsed.Flags() {
		s.flags[flag.Name] = flag
		s.given[flag.Name] = slices.ContainsFunc(flag.Envs, func(name string) bool { return os.Getenv(name) != "" })
	}
	for _, step := range parsed.Path {
		if step.Flag != nil {
			s.given[step.Flag.Name] = true
		}
	}

	s.resolveProviders()
	// A stray client variable must not move the listener off loopback.
	deployment := cmd.Config != "" || s.values["kafkastore.bootstrap.servers"]+s.values["listeners"] != ""
	s.kafka(&cmd.Log.Kafka, deployment)
	s.listeners(cmd, deployment)
	s.login(cmd)
	for _, row := range plainSettings {
		s.copy(row.flag, row.properties...)
	}
	s.judgeTheRest()
	slices.Sort(s.ignored)
	return s.ignored, errors.Join(s.problems...)
}

// plainSettings mean what a flag means. Of two properties, the first wins.
var plainSettings = []struct {
	flag       string
	properties []string
}{
	{"leader-eligible", []string{"master.eligibility", "leader.eligibility"}},
	{"default-level", []string{"avro.compatibility.level", "schema.compatibility.level"}},
	{"mode-changes", []string{"mode.mutability"}},
	{"validate-fields", []string{"schema.validate.fields"}},
	{"validate-new-schemas", []string{"schema.validate.new.schemas"}},
	{"reject-empty-subject", []string{"schema.reject.empty.subject"}},
	{"cors-origins", []string{"access.control.allow.origin"}},
	{"cors-methods", []string{"access.control.allow.methods"}},
	{"cors-headers", []string{"access.control.allow.headers"}},
}

// readProperties reads a file as Java does, in ISO 8859-1, unless it has a byte order mark.
func readProperties(path string) (map[string]string, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(charmap.ISO8859_1.NewDecoder()), raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	// The library does not continue a line that ends in a backslash and CRLF.
	text = []byte(strings.ReplaceAll(string(text), "\r\n", "\n"))
	parsed, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	values := map[string]string{}
	for name, value := range parsed.Map() {
		values[strings.ToLower(name)] = strings.TrimSpace(value)
	}
	return values, nil
}

// looksMisplaced spots JSON and files of variables, which parse as properties that mean nothing.
func looksMisplaced(name string) bool {
	return name == "export" || strings.HasPrefix(name, "{") || strings.HasPrefix(strings.ToUpper(name), confluentPrefix)
}

var (
	propertySpelling = strings.NewReplacer("___", "-", "__", "_", "_", ".")
	// Kubernetes sets these for every service whose name begins with schema-registry.
	serviceLink = regexp.MustCompile(`(^|_)(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT_\d+_(TCP|UDP|SCTP)(_\w+)?)=|(^|_)PORT=(tcp|udp|sctp)://`)
)

func propertiesOfEnvironment(environment []string) map[string]string {
	values := map[string]string{}
	for _, variable := range environment {
		variable, ours := strings.CutPrefix(variable, confluentPrefix)
		if !ours && !strings.HasPrefix(variable, "METADATA_ENCODER_") || serviceLink.MatchString(variable) {
			continue
		}
		name, value, _ := strings.Cut(variable, "=")
		values[propertySpelling.Replace(strings.ToLower(name))] = strings.TrimSpace(value)
	}
	return values
}

// take uses up properties, and returns the first that has a value.
func (s *settings) take(names ...string) (value, from string) {
	for _, name := range names {
		if value == "" {
			value, from = s.values[name], name
		}
		delete(s.values, name)
	}
	return value, from
}

// ignore uses up the properties under a prefix.
func (s *settings) ignore(prefix string) {
	for name := range s.values {
		if strings.HasPrefix(name, prefix) {
			s.ignored = append(s.ignored, name)
			delete(s.values, name)
		}
	}
}

func (s *settings) refuse(property, format string, args ...any) {
	s.problems = append(s.problems, fmt.Errorf("setting %s: %s", property, fmt.Sprintf(format, args...)))
}

func (s *settings) copy(flag string, names ...string) {
	value, from := s.take(names...)
	s.set(flag, value, from)
}

// set gives a flag the value of a property, unless the flag or its -file twin was given.
func (s *settings) set(name, value, from string) {
	if value == "" || s.given[name] || s.given[name+"-file"] {
		return
	}
	flag := s.flags[name]
	if flag.IsSlice() {
		value = strings.Join(splitList(value), ",")
	}
	flag.Target.SetZero()
	if err := flag.Parse(kong.ScanAsType(kong.FlagValueToken, value), flag.Target); err != nil {
		s.refuse(from, "as %v", err)
	}
}

func splitList(value string) []string {
	var items []string
	for item := range strings.SplitSeq(value, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
