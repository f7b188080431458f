//go:build integration

package speed_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"strings"

	"github.com/schemalog/schemalog/storage/record"
)

// A call is one use of a feature, in each interface that offers it.
type call struct {
	name string
	// rest and api are request lines, and rpc a service and method. {n} in any of them is new each time.
	rest, api, rpc string
	// body is the REST request's, and request the gRPC message as JSON, which the JSON API takes too.
	body, request string
	// basic calls are also timed on Kafka, on a follower and with a login.
	basic bool
}

func toJSON[T any](value T) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func submitted(schemaType, text string, references ...record.Reference) string {
	return fmt.Sprintf(`{"schemaType":%q,"schema":%s,"references":%s}`, schemaType, toJSON(text), toJSON(references))
}

func pretty(text string) string {
	value := jsontext.Value(text)
	_ = value.Indent()
	return string(value)
}

func about(subject, fields string) string { return fmt.Sprintf(`{"subject":%q%s}`, subject, fields) }

// withSchema is a call that sends a schema to a subject. The paths follow /subjects/SUBJECT.
func withSchema(name, subject, rpc, body string, basic bool) call {
	paths := map[string][2]string{
		"Lookup": {"/subjects/%s", "/lookup"}, "Register": {"/subjects/%s/versions", "/versions"},
		"Check": {"/compatibility/subjects/%s/versions?verbose=true", "/check"},
	}[rpc]
	return call{
		name: name, rest: "POST " + fmt.Sprintf(paths[0], subject), api: "POST /api/v1/subjects/" + subject + paths[1], rpc: "RegistryService/" + rpc,
		body: body, request: about(subject, ","+body[1:len(body)-1]), basic: basic,
	}
}

func read(name, path, apiPath, rpc, request string) call {
	c := call{name: name, api: "GET /api/v1" + apiPath, rpc: rpc, request: request}
	if path != "" {
		c.rest = "GET " + path
	}
	return c
}

func calls() []call {
	fresh, top, shared := optional("new_{n}"), fmt.Sprint("chain-", chainDepth), ordinary+1
	importing, references := importer("string new_{n}")
	ids := make([]int, min(1000, ordinary))
	for i := range ids {
		ids[i] = 1 + i*(ordinary/len(ids))
	}
	byID := read("by-id", "/schemas/ids/2", "/schemas/ids/2", "RegistryService/GetSchemaById", `{"id":2}`)
	byID.basic = true
	proposal := func(name, subject, rpc, text string) call {
		return call{
			name: name, api: "POST /api/v1/subjects/" + subject + "/" + strings.ToLower(rpc), rpc: "EvolutionService/" + rpc,
			request: about(subject, `,"schema":`+submitted("AVRO", text)),
		}
	}
	sharedPath := fmt.Sprint("/schemas/ids/", shared)
	return []call{
		byID,
		read("by-id-80KB", sharedPath, sharedPath, "RegistryService/GetSchemaById", fmt.Sprintf(`{"id":%d}`, shared)),
		read("holders-of-shared", sharedPath+"/versions", sharedPath+"/versions", "RegistryService/ListHolders", fmt.Sprintf(`{"id":%d}`, shared)),
		read("latest-of-long", "/subjects/long/versions/latest", "/subjects/long/latest", "RegistryService/GetVersion", about("long", "")),
		read("versions-of-long", "/subjects/long/versions", "/subjects/long/versions", "RegistryService/ListVersions", about("long", "")),
		read("resolved-chain", "/subjects/"+top+"/versions/1?format=resolved", "/subjects/"+top+"/versions/1?format=resolved",
			"RegistryService/GetVersion", about(top, `,"format":"resolved"`)),
		read("serialized-imports", "/subjects/importer/versions/1?format=serialized", "/subjects/importer/versions/1?format=serialized",
			"RegistryService/GetVersion", about("importer", `,"format":"serialized"`)),
		read("list-subjects", "/subjects", "/subjects", "RegistryService/ListSubjects", `{}`),
		read("list-schemas", "/schemas?subjectPrefix=topic&limit=100", "/schemas?subjectPrefix=topic&limit=100", "RegistryService/ListSchemas", `{"subjectPrefix":"topic","limit":100}`),
		{name: "resolve-1000", api: "POST /api/v1/resolve", rpc: "RegistryService/Resolve", request: `{"ids":` + toJSON(ids) + `}`},
		withSchema("lookup-pretty", "topic-0", "Lookup", submitted("AVRO", pretty(avro("Event0", 15))), true),
		withSchema("lookup-oldest-of-long", "long", "Lookup", submitted("AVRO", avro("Long", 20, optional("only_1"))), false),
		withSchema("repeat-pretty", "topic-0", "Register", submitted("AVRO", pretty(avro("Event0", 15))), true),
		withSchema("check", "topic-0", "Check", submitted("AVRO", avro("Event0", 18, fresh)), false),
		withSchema("check-refused", "topic-0", "Check", submitted("AVRO", avro("Event0", 18, `{"name":"new_{n}","type":"int"}`)), false),
		withSchema("check-json", "json", "Check", submitted("JSON", strings.Replace(jsonSchema(30, "last"), `"last"`, `"new_{n}":{},"last"`, 1)), false),
		withSchema("check-long", "long", "Check", submitted("AVRO", avro("Long", 20, fresh)), false),
		withSchema("check-wide", "wide", "Check", submitted("AVRO", avro("Wide", wideFields, fresh)), false),
		withSchema("check-chain", top, "Check", submitted("AVRO", chainLink(chainDepth, fresh), chainReference(chainDepth)...), false),
		withSchema("check-imports", "importer", "Check", submitted("PROTOBUF", importing, references...), false),
		proposal("assess-long", "long", "Assess", avro("Long", 20, fresh)),
		proposal("impact-chain", "chain-0", "Impact", avro("Link0", 10, fresh)),
		{name: "diff-wide", api: "POST /api/v1/diff", rpc: "EvolutionService/Diff", request: `{"old":` + about("wide", `,"version":1`) + `,"new":` + about("wide", `,"version":2`) + `}`},
		read("matrix-of-long", "", "/subjects/long/matrix", "EvolutionService/GetMatrix", about("long", "")),
		read("timeline-of-long", "", "/subjects/long/timeline", "OperationsService/GetTimeline", about("long", "")),
		read("usage-of-long", "", "/subjects/long/usage", "OperationsService/GetUsage", about("long", "")),
		{
			name: "set-level", rest: "PUT /config/topic-1", api: "PATCH /api/v1/config", rpc: "RegistryService/UpdateConfig",
			body: `{"compatibility":"FULL"}`, request: about("topic-1", `,"config":{"compatibility":"FULL"}`),
		},
		withSchema("register", "new-{n}", "Register", submitted("AVRO", pretty(avro("New", 16, fresh))), true),
		withSchema("register-shared", "new-{n}", "Register", submitted("AVRO", avro("Shared", sharedFields)), false),
		withSchema("register-in-long", "long", "Register", submitted("AVRO", avro("Long", 20, fresh)), false),
	}
}

var consolePages = map[string]string{
	"find": "", "find-name": "?q=topic-77", "find-field": "?q=field_17", "find-nothing": "?q=customer", "find-keyword": "?q=default", "find-id": "?q=2",
	"schema": "subject?name=long", "schema-wide": "subject?name=wide", "versions": "subject/versions?name=long",
	"diff": "subject/diff?name=long&from=1", "diff-wide": "subject/diff?name=wide", "grid": "subject/grid?name=long",
	"references": "subject/references?name=chain-0", "usage": "subject/usage?name=long", "timeline": "subject/timeline?name=long",
	"settings": "subject/settings?name=long", "level": "level?name=long&level=FULL_TRANSITIVE", "rollback": "rollback?name=long&to=1",
	"delete": "delete?name=long", "try": "try?name=long", "cluster": "cluster",
}
