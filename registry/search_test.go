package registry

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestContainsFoldAgreesWithLowerCasing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		letters := rapid.RuneFrom([]rune(`aAzZ_1"éÉ`))
		text, wanted := rapid.StringOf(letters).Draw(t, "text"), strings.ToLower(rapid.StringOfN(letters, 0, 3, -1).Draw(t, "wanted"))
		if got := containsFold(text, wanted); got != strings.Contains(strings.ToLower(text), wanted) {
			t.Fatalf("%q in %q: %v", wanted, text, got)
		}
	})
}

func TestSearchPagesThroughNamesFieldsAndIDs(t *testing.T) {
	l := newTestLog(t)
	for _, pair := range [][2]string{{"a", "customerId"}, {"b", "other"}, {"customers", "x"}, {"hidden", "customer"}, {"z", "oldCustomer"}, {"z", "y"}} {
		l.write(registration(pair[0], user(pair[1])))
	}
	v := View{State: l.state, Visible: func(subject string) bool { return subject != "hidden" }}
	for text, want := range map[string]string{"CUSTOMER": "a:customerId customers:", "default": "", "5": "z:", "4": ""} {
		var found []string
		for q, more := (Search{Text: text, Limit: 1}), true; more; {
			var hits []Hit
			hits, more = v.Search(q)
			for _, hit := range hits {
				found, q.After = append(found, hit.Latest.Subject+":"+hit.Field), hit.Latest.Subject
			}
		}
		if got := strings.Join(found, " "); got != want {
			t.Errorf("%q finds %q, want %q", text, got, want)
		}
	}
}

func TestListsAreInJavasOrder(t *testing.T) {
	l := newTestLog(t)
	want := []string{"a", "\U0001F600", "\uFF21"}
	for _, subject := range want {
		l.write(registration(subject, `"int"`))
	}
	var listed []string
	v := View{State: l.state}
	for schema := range v.Schemas(SchemaQuery{}) {
		listed = append(listed, schema.Subject)
	}
	if subjects := v.Subjects(AllContexts, LiveOnly); !slices.Equal(listed, want) || !slices.Equal(subjects, want) {
		t.Errorf("the schemas are of %q, and the subjects are %q", listed, subjects)
	}
}
