package main

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// harmless are settings that sound weighty but concern only the JVM, or what is always done here.
var harmless = regexp.MustCompile(`^(` + strings.Join([]string{
	`(kafkastore\.)?ssl\.(protocol|provider|(key|trust)manager\.algorithm|secure\.random\.implementation)`,
	`ssl\.(keystore\.(reload|watch\.location)|endpoint\.identification\.algorithm)`,
	`kafkastore\.sasl\.login\.(refresh|retry|connect|read)\..*`,
	`authentication\.realm`, `access\.control\.skip\.options`,
	`confluent\.(license|telemetry|support|metrics|monitoring|topic).*`,
	`metadata\.encoder\.topic`,
	// What a client's shell holds, not a server's.
	`basic\.auth\..*`, `bearer\.auth\..*`, `ssl\.(ca|certificate|key)\.location`,
}, "|") + `)$`)

// unsupported are the settings that bear on security or data and that no flag
// honours. They stop the start unless their value is the inert one.
var unsupported = []struct {
	names  *regexp.Regexp
	inert  string
	reason string
}{
	{regexp.MustCompile(`^metadata\.encoder\.`), "",
		"sensitive metadata is neither encrypted nor decrypted here; remove the setting only if no schema has any"},
	{regexp.MustCompile(`^(schema\.registry\.)?(init\.)?resource\.extension\.class$|\.servlet\.initializor\.classes$|^rest\.resource\.extension\.classes$|` +
		`^schema\.providers$|^kafkastore\.update\.handlers$|^kafkastore\.interceptor\.classes$`), "",
		"Java extensions cannot be loaded; remove the setting if you can do without (permissions come from --policy-file, and rule sets are built in)"},
	{regexp.MustCompile(`^schema\.canonicalize\.on\.consume$`), "", "stored schemas are always served as they were written; remove the setting"},
	{regexp.MustCompile(`^schema\.validate\.names$`), "false", "new schemas' names are checked under schema.validate.new.schemas; remove the setting"},
	{regexp.MustCompile(`^(associations\.enable|enable\.associations)$`), "true", "associations cannot be turned off; withhold the permission in --policy-file instead"},
	{regexp.MustCompile(`^kafkastore\.isolation\.level$`), "read_uncommitted", "the log is read as Confluent reads it by default; remove the setting"},
	{regexp.MustCompile(`^authentication\.skip\.paths$`), "", "only /healthz and /readyz need no login; point probes there and remove the setting"},
	{regexp.MustCompile(`(^|\.)ssl\.cipher\.suites$`), "", "cipher suites cannot be chosen; remove the setting, or allow TLSv1.3 alone in ssl.enabled.protocols"},
	{regexp.MustCompile(`^listener\.name\.`), "", "all listeners share one set of TLS settings; give them as ssl.*"},
	{regexp.MustCompile(`^dos\.filter\.enabled$|\.rate\.limit\.enable$`), "false", "limit callers with --rate-limit, and remove the setting"},
	{regexp.MustCompile(`^proxy\.protocol\.enabled$|^(sni|prefix\.sni)\.check\.enabled$|^csrf\.prevention\.enable$`), "false", "it is not supported; remove the setting if you can do without"},
	{regexp.MustCompile(`^(kafkastore\.)?(ssl|sasl|security)\.|^(authentication|oauthbearer|ldap|confluent|config\.providers|access\.control)\.|^public\.key\.path$`), "",
		"it bears on security and is not supported; remove the setting if you can do without"},
}

func (s *settings) remaining() []string { return slices.Sorted(maps.Keys(s.values)) }

// judgeTheRest refuses or ignores every property that no flag took.
func (s *settings) judgeTheRest() {
	for _, name := range s.remaining() {
		if reason := whyRefused(name, s.values[name]); reason != "" {
			s.refuse(name, "%s", reason)
		} else {
			s.ignored = append(s.ignored, name)
		}
	}
}

func whyRefused(name, value string) string {
	if value == "" || harmless.MatchString(name) {
		return ""
	}
	for _, row := range unsupported {
		if row.names.MatchString(name) {
			if strings.EqualFold(value, row.inert) {
				return ""
			}
			return row.reason
		}
	}
	return ""
}
