//go:build integration

package evolution

import (
	"fmt"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/registry/auth/authtest"
	"github.com/schemalog/schemalog/test/harness"
)

func TestEverydayCommands(t *testing.T) {
	s := newShell(t, harness.ReplicaConfig{})
	s.write("v1.avsc", record("User", "id:int"), "v2.avsc", record("User", "id:long", "name:string=\"\""),
		"bad.avsc", record("User", "id:string"), "broken.avsc", record("User", "id:int", "x:nope"), "empty.avsc", "\n")

	s.run(0, "subjects", "No subjects")
	s.run(1, "check users-value v1.avsc", "no subject", "--new", "!Accepted")
	s.run(0, "check users-value v1.avsc --new", "would be version 1")
	s.run(0, "register users-value v1.avsc", "as version 1", "ID 1")
	s.run(0, "register users-value v1.avsc", "Already registered")
	s.run(1, "check user-value v2.avsc", `Did you mean "users-value"?`)
	s.run(1, "check users v2.avsc --json", `"users-value"`)
	s.run(1, "check users-value v2.avsc --registered", "Not registered", "nearest is version 1", "+ User.name")
	s.run(1, "register users-value bad.avsc", "Refused", "User.id", "written:", "fix:")
	s.run(2, "register users-value broken.avsc", "broken.avsc", "line 3", "acme.nope")
	s.run(2, "register users-value empty.avsc", "empty.avsc: the file is empty")
	s.run(2, "register v1.avsc users-value", "the subject comes first")
	s.run(0, "register users-value v2.avsc", "as version 2", "Upgrade consumers first")
	s.run(0, "check users-value v1.avsc", "is version 1", "version 2 stays the latest")

	s.write("got.avsc", s.run(0, "get users-value", "users-value@2: ID 2").Stdout)
	s.run(0, "check users-value got.avsc --registered", "is version 2")
	s.run(0, "get users-value@1 --json", `"version": 1`)
	s.run(0, "get --id 1", "users-value@1")
	s.run(1, "get users-valeu", "Did you mean")
	s.run(1, "get users-value@9", "no version 9")
	s.run(0, "subjects users", "users-value")
	s.run(0, "versions users-value --matrix", "1                yes  no", "2                yes  yes")

	s.run(0, "diff users-value@1 users-value@latest", "users-value@2", "int -> long", "meets BACKWARD.")
	s.run(1, "diff users-value@1 v2.avsc --level full", "Incompatible at FULL")
	s.run(2, "diff users-value@7 v2.avsc", "no version 7")
	s.run(2, "diff users-value v2.avsc", "no such file", "SUBJECT@latest")
	s.run(2, "diff v1.avsc v2.avsc --level loose", "not a compatibility level")

	s.run(2, "delete users-value@2", "--yes")
	s.run(1, "delete users-value@2 --permanent --yes", "without --permanent first")
	s.run(0, "delete users-value@latest --yes", "Soft-deleted version 2")
	s.run(0, "check users-value v2.avsc", "would be version 3", "nearest is version 2", "deleted")
	s.run(0, "versions users-value --deleted", "deleted")
	s.run(0, "get users-value@2 --deleted", "deleted")
	s.run(0, "delete users-value --yes", "Soft-deleted version 1")
	s.run(1, "versions users-value", "2 deleted versions")
	s.run(0, "delete users-value --permanent --yes", "versions 1 and 2", "for good")
	s.run(1, "delete users-value --yes", "no subject")

	s.Stop(t)
	s.run(2, "check users-value v1.avsc --retry-for 0s", "unavailable")
	s.run(0, "diff v1.avsc v2.avsc", "2 changes")
}

func TestLevelsAndTheirHistory(t *testing.T) {
	s := newShell(t, harness.ReplicaConfig{})
	s.write("1.avsc", record("User", "id:int"), "2.avsc", record("User"), "3.avsc", record("User", `id:string=""`))
	s.run(0, "register u 1.avsc")
	s.run(0, "register u 2.avsc")
	s.run(0, "register u 3.avsc", "Warning: BACKWARD looks only at the latest", "version 1", "User.id")

	s.run(0, "config u", "BACKWARD", "the server's default")
	s.run(1, "config u --level backward_transitive --dry-run", "version 3 after 1", "!was")
	s.run(0, "config --level FULL", "FULL (was BACKWARD)", "the top level", "u, version 2 after 1")
	s.run(0, "config u --normalize", "FULL", `subject "u"`, "!BACKWARD")
	s.run(0, "config u --level NONE --json", `"compatibility": "NONE"`)
	s.run(0, "config u --reset", "FULL (was NONE)", "the top level")
	s.run(0, "config --policy lenient", "LENIENT")
	s.run(0, "config other --level NONE", "LENIENT", "!not set")
	s.write("s/planned.avsc", record("Planned"), "s/schemalog.yaml", "level: NONE")
	s.run(0, "apply s")
	s.run(0, "config planned", "NONE", "LENIENT")
	s.run(0, "config U", `Did you mean "u"?`)
	s.run(2, "config u --level sideways", "not a compatibility level")
}

func TestReferencesOfSingleFilesAndImpact(t *testing.T) {
	s := newShell(t, harness.ReplicaConfig{})
	s.write("money.avsc", record("Money", "cents:int"), "order.avsc", record("Order", "total:Money"),
		"far/invoice.avsc", record("Invoice", "order:Order"), "far/refund.avsc", record("Refund", "amount:acme.Money"),
		"next/money.avsc", record("Money", "cents:long"), "next/order.avsc", record("Order", "total:Money"))
	s.run(2, "register orders-value order.avsc", "money.avsc, which is not registered")
	s.run(0, "register shared-money money.avsc")
	s.run(0, "register orders-value order.avsc", "refers to shared-money@1")
	s.run(0, "register invoices-value far/invoice.avsc", "refers to orders-value@1")
	s.run(0, "register refunds-value far/refund.avsc --reference acme.Money=shared-money", "as version 1")
	s.run(0, "config invoices-value --level FULL")

	s.run(0, "diff order.avsc next/order.avsc", "int -> long")
	s.run(0, "diff orders-value@1 next/order.avsc", "int -> long")
	s.run(1, "impact shared-money next/money.avsc", "Accepted", "2 of 3", "refused invoices-value@1", "through orders-value", "ok      refunds-value@1")
	s.run(1, "impact shared-money next/money.avsc --limit 1", "left out 2 subjects")

	// A new version of what a subject refers to changes nothing for that subject.
	s.run(0, "register shared-money next/money.avsc")
	s.run(0, "check refunds-value far/refund.avsc --registered", "shared-money@1")
	s.run(0, "register orders-value next/order.avsc", "as version 2", "shared-money@2")
	s.run(1, "rollback shared-money --to 1 --yes", "orders-value@2 refers to version 2", "Refused")
	s.run(1, "delete shared-money@2 --yes", "orders-value")
}

func TestRollbackHolds(t *testing.T) {
	s := newShell(t, harness.ReplicaConfig{})
	s.write("1.avsc", record("User", "id:int"), "2.avsc", record("User", "id:long"))
	s.run(0, "register u 1.avsc")
	s.run(0, "register u 2.avsc")
	s.run(2, "rollback u", "--to N or --release")
	s.run(1, "rollback u --to 5 --yes", "no version 5")
	s.run(0, "rollback u --to 1 --dry-run", "cannot read all that version 2 wrote", "!Rolled back")
	s.run(2, "rollback u --to 1", "nothing was changed")
	s.run(0, "rollback u --to 1 --yes", "version 1 is the latest")
	s.run(0, "delete u@2 --permanent --yes")
	s.Stop(t)
	s.Restart(t)
	s.run(0, "versions u", "Held", "version 2")
	s.run(1, "check u 2.avsc", "rollback to version 1")
	s.run(1, "register u 2.avsc", "--release")
	s.run(0, "rollback u --release --yes", "Released")
	s.run(0, "register u 2.avsc")
}

func TestPlanAndApply(t *testing.T) {
	s := newShell(t, harness.ReplicaConfig{})
	s.write("country.avsc", record("Country", "code:string"),
		"s/schemalog.yaml", "level: backward\nsubjects:\n  orders-value:\n    file: shop/order.avsc\n    level: FULL\n",
		"s/shop/order.avsc", record("Order", "total:Money", "to:Country"), "s/common/Money.AVSC", record("Money", "cents:int"),
		"s/pb/event.proto", "syntax = \"proto3\";\nimport \"pb/id.proto\";\nimport \"google/protobuf/timestamp.proto\";\nmessage Event { Id id = 1; google.protobuf.Timestamp at = 2; }\n",
		"s/pb/id.proto", "syntax = \"proto3\";\nmessage Id { string value = 1; }\n",
		"s/js/person.json", `{"type":"object","properties":{"home":{"$ref":"parts/address.json"}}}`,
		"s/js/parts/address.json", `{"type":"object","properties":{"city":{"type":"string"}},"additionalProperties":false}`,
		"s/package.json", `{"name":"schemas","type":"module"}`)
	s.run(2, "plan s", "order.avsc", "No file or subject was found for \"acme.Country\"")
	s.run(0, "register countries country.avsc")
	s.run(0, "plan s", "6 new versions, 6 levels", "skipped s/package.json", "refers to Money, countries@1")
	s.run(1, "plan s --expect-empty")
	s.run(0, "subjects", "!orders-value")
	s.run(0, "apply s", "Applied: 6 new versions")
	s.run(0, "plan s --expect-empty", "No changes")
	s.run(0, "apply s --json", `"applied": false`)
	s.run(0, "check event s/pb/event.proto --registered", "refers to id@1")
	s.run(0, "check person s/js/person.json --registered", "refers to address@1")
	s.run(2, "plan s/shop", "schemalog.yaml decides its subjects")

	// Money's own level allows this, and that of a subject which refers to it does not.
	s.write("s/common/Money.AVSC", record("Money", "cents:long"), "s/extra.avsc", record("Extra"))
	s.run(1, "apply s", "orders-value is refused", "Nothing is applied")
	s.run(0, "subjects", "!extra")
	s.run(1, "get Money@2")
	s.write("s/common/Money.AVSC", record("Money", "cents:int", `currency:string="EUR"`))
	s.run(0, "apply s", "3 new versions, 1 level, 4 unchanged")
	s.run(0, "versions orders-value", "Money@2")
}

func TestApplyIsOneBatchOrNothing(t *testing.T) {
	s := newShell(t, harness.ReplicaConfig{Topic: harness.NewTopic(t, harness.Brokers(t))})
	s.write("many/base.avsc", record("Base", "id:long"))
	for i := range 499 {
		s.write(fmt.Sprintf("many/%d/r%d.avsc", i%10, i), record(fmt.Sprint("R", i), "base:Base", "note:string"))
	}
	s.run(0, "apply many", "500 new versions")
	s.run(0, "plan many", "has 500 schemas already")
	s.write("base.avsc", record("Base", "id:long", "n:int=0"))
	s.run(0, "impact base base.avsc", "499 of 499")

	for i := range 40 {
		s.write(fmt.Sprintf("large/big%d.avsc", i), record(fmt.Sprint("Big", i), fmt.Sprintf("text:string=%q", strings.Repeat("x", 100_000))))
	}
	s.run(1, "plan large", "max.message.bytes")
	s.run(1, "apply large", "max.message.bytes")
	s.run(0, "subjects big", "No subjects")
}

func TestPermissionsReachIndirectSubjects(t *testing.T) {
	s := newShell(t, harness.ReplicaConfig{Args: []string{
		"--users-file", authtest.File(t, authtest.Users("root", "ann", "bob")),
		"--policy-file", authtest.File(t, `grants:
  - {users: root, allow: admin, subjects: "*"}
  - {users: [ann, bob], allow: read, subjects: open-*}
  - {users: bob, allow: write, subjects: open-new}`),
	}})
	as := func(user string) *shell {
		other := *s
		other.env = append([]string{"SCHEMALOG_USER=" + user, "SCHEMALOG_PASSWORD=" + authtest.Password(user)}, s.env...)
		return &other
	}
	s.write("s/open-money.avsc", record("Money", "cents:int"), "s/secret-pay.avsc", record("Pay", "salary:Money"), "s/open-slip.avsc", record("Slip", "pay:Pay"),
		"money.avsc", record("Money", "cents:string"), "slip.avsc", record("Slip", "pay:int"), "bonus/bonus.avsc", record("Bonus", "pay:Pay"),
		"mine/open-money.avsc", record("Money", "cents:int"), "mine/open-new.avsc", record("New", "money:Money"))
	as("root").run(0, "apply s")

	ann, secrets := as("ann"), []string{"!secret-pay", "!salary"}
	ann.run(1, "impact open-money money.avsc", append(secrets, "open-slip", "through another subject", "may not read")...)
	ann.run(1, "impact open-money money.avsc --json", secrets...)
	ann.run(1, "check open-slip slip.avsc --json", "DETAILS_WITHHELD", "!salary")
	ann.run(2, "diff open-slip@1 slip.avsc", secrets...)
	ann.run(2, "check open-bonus bonus/bonus.avsc --new", secrets...)
	ann.run(1, "check open-pay money.avsc", secrets...)
	ann.run(0, "plan mine", "1 new version")
	ann.run(2, "apply mine", "no write permission")
	as("bob").run(0, "apply mine", "1 new version", "1 unchanged")
}

func TestUsersTextStaysText(t *testing.T) {
	s := newShell(t, harness.ReplicaConfig{})
	s.write("1.json", `{"type":"object","properties":{"a\u001b[2J\u202e":{"type":"string"}}}`,
		"2.json", `{"type":"object","properties":{"a\u001b[2J\u202e":{"type":"integer","description":"\u009b"}}}`)
	plain := []string{"!\x1b", "!\u202e", "!\u009b"}
	s.run(0, "register s\u202e 1.json", plain...)
	for line, status := range map[string]int{"diff 1.json 2.json": 1, "check s\u202e 2.json": 1, "impact s\u202e 2.json": 1, "subjects": 0, "get s\u202e": 0, "config s\u202e": 0, "plan .": 0} {
		s.run(status, line, plain...)
		s.run(status, line+" --json", plain...)
	}
}
