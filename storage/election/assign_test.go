package election

import (
	"crypto/ecdh"
	"crypto/rand"
	"encoding/json/v2"
	"errors"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func confluentMetadata(port int, eligible, leading bool) string {
	return fmt.Sprintf(`{"host":"127.0.0.1","port":%d,"master_eligibility":%t,"scheme":"http","version":1,"leader":%t}`, port, eligible, leading)
}

func karapaceMetadata(eligible bool) string {
	return fmt.Sprintf(`{"version":2,"karapace_version":"6.2.0","host":"127.0.0.1","port":48281,"scheme":"http","master_eligibility":%t}`, eligible)
}

func ourID(t *testing.T) string {
	t.Helper()
	key, err := ecdh.X25519().GenerateKey(rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	return clientID("log", "url", key.PublicKey()) + "-0b9d"
}

func TestAssignmentBytes(t *testing.T) {
	ours, twin := ourID(t), ourID(t)
	low, high := confluentMetadata(48081, true, false), confluentMetadata(48082, true, false)
	sticky := confluentMetadata(48483, true, true)
	evicted := `{"host":"127.0.0.1","port":1,"master_eligibility":true,"scheme":"http","version":1,"schemalog_reluctant":true}`
	names := func(code int, id, metadata string) string {
		return fmt.Sprintf(`{"error":%d,"master":%q,"master_identity":%s,"version":1}`, code, id, metadata)
	}
	tests := []struct {
		name     string
		members  [][2]string
		previous string
		want     string
	}{
		{"smallest URL", [][2]string{{"sr-b", high}, {"sr-a", low}}, "", names(0, "sr-a", low)},
		{"URLs compare as text", [][2]string{{"a", confluentMetadata(8081, true, false)}, {"b", low}}, "", names(0, "b", low)},
		{"a sticky leader stays", [][2]string{{ours, low}, {"sr-b", sticky}}, "", names(0, "sr-b", sticky)},
		{"so does one that does not say so", [][2]string{{ours, low}, {"sr-b", high}}, "sr-b", names(0, "sr-b", high)},
		{"an evicted member comes last", [][2]string{{ours, evicted}, {"sr-b", high}}, ours, names(0, "sr-b", high)},
		{"but leads when alone", [][2]string{{ours, evicted}}, "", names(0, ours, evicted)},
		{"nobody eligible", [][2]string{{"sr-a", confluentMetadata(48481, false, false)}}, "", `{"error":0,"version":1}`},
		{"Karapace needs a name", [][2]string{{"k", karapaceMetadata(false)}}, "", names(0, "k", karapaceMetadata(false))},
		{"unreadable metadata", [][2]string{{"x", "\x00\x01"}, {"sr-b", high}}, "x", names(0, "sr-b", high)},
		{"a Confluent node shares a URL", [][2]string{{"sr-a", low}, {ours, low}}, "", names(1, "sr-a", low)},
		{"two of ours share a URL", [][2]string{{ours, low}, {twin, low}}, twin, names(0, twin, low)},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var joined []kmsg.JoinGroupResponseMember
			for _, m := range test.members {
				joined = append(joined, kmsg.JoinGroupResponseMember{MemberID: m[0], ProtocolMetadata: []byte(m[1])})
			}
			got, err := json.Marshal(assign(joined, test.previous))
			if err != nil || string(got) != test.want {
				t.Errorf("got %s, %v\nwant %s", got, err, test.want)
			}
		})
	}
}

func TestReadsPeersAssignments(t *testing.T) {
	tests := []struct {
		name, assignment, url string
		problem               error
	}{
		{"Confluent", `{"error":0,"master":"sr-1-a4ac","master_identity":` + confluentMetadata(48081, true, false) + `,"version":1}`, "http://127.0.0.1:48081", nil},
		{"Karapace", `{"master":"karapace-8e36","master_identity":` + karapaceMetadata(true) + `,"error":0}`, "http://127.0.0.1:48281", nil},
		{"Confluent, nobody", `{"error":0,"version":1}`, "", errNobodyEligible},
		{"Karapace, nobody", `{"master":"k","master_identity":` + karapaceMetadata(false) + `,"error":0}`, "", errNobodyEligible},
		{"shared URL", `{"error":1,"master":"sr-1","master_identity":` + confluentMetadata(1, true, false) + `,"version":1}`, "", errDuplicateURLs},
	}
	for _, test := range tests {
		leader, err := parseAssignment([]byte(test.assignment))
		if leader.URL != test.url || leader.Ours() || !errors.Is(err, test.problem) {
			t.Errorf("%s: got %+v, %v", test.name, leader, err)
		}
	}
}

func TestAdvertisedAddress(t *testing.T) {
	for given, want := range map[string]string{
		"http://a:8081": "http://a:8081", "HTTPS://a/": "https://a:443", "http://[::1]:9": "http://[::1]:9",
		"a:8081": "", "ftp://a:1": "", "http://:1": "", "http://a:0": "", "http://a:70000": "", "http://a:1/path": "", "": "",
	} {
		got, err := parseAdvertised(given)
		if got.url() != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", given, got.url(), err, want)
		}
	}
}
