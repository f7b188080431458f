package grpcapi_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry/node/nodetest"
)

func (f *fixture) call(method, path, body string) (int, string) {
	f.t.Helper()
	request := must(http.NewRequest(method, "http://"+f.Addr+"/api/v1"+path, strings.NewReader(expand(body))))(f.t)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		f.t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body))(f.t))
}

// script runs lines of the form "METHOD PATH [BODY] => REPLY". A reply that is a number is an error code.
func (f *fixture) script(lines string) {
	f.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		request, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		parts := append(strings.SplitN(request, " ", 3), "")
		status, got := f.call(parts[0], parts[1], parts[2])
		wantStatus := "200"
		if want[0] != '{' {
			wantStatus, want = want[:3], `{"details":[{"@type":"type.googleapis.com/schemalog.v1.Error","errorCode":`+want+`}]}`
		}
		if strconv.Itoa(status) != wantStatus {
			f.t.Errorf("%s: status %d, want %s: %s", request, status, wantStatus, got)
		}
		wantJSON(f.t, request, got, want)
	}
}

func TestSchemasAndVersions(t *testing.T) {
	t.Parallel()
	start(t, nodetest.Options{}).script(`
		GET /server => {"version":"test","schemaTypes":["JSON","PROTOBUF","AVRO"]}
		POST /subjects/u/versions {"schema":$v1} => {"schema":{"subject":"u","version":1,"id":1,"schemaType":"AVRO"}}
		POST /subjects/u/check {"schema":$text} => {"compatible":false,"findings":[{"path":"User.id","direction":"backward","version":1}]}
		POST /subjects/u/check {"schema":$v2} => {"compatible":true,"findings":[]}
		POST /subjects/u/versions {"schema":$text} => 40901
		POST /subjects/u/versions {"schema":$v2,"schemaType":"avro","metadata":{"properties":{"k":"v"},"tags":{"id":{"tags":["PII"]}}}} => {"schema":{"version":2,"id":2}}
		POST /subjects/o/versions {"schema":$order,"references":[{"name":"User","subject":"u"}]} => {"schema":{"id":3,"references":[{"version":2}]}}
		GET /subjects => {"subjects":["o","u"]}
		GET /subjects?offset=1&limit=5 => {"subjects":["u"]}
		GET /subjects?offset=9 => {"subjects":[]}
		GET /subjects/u/versions => {"versions":[1,2]}
		GET /subjects/u/latest => {"schema":{"version":2,"schema":$v2,"metadata":{"tags":{"id":{"tags":["PII"]}}}}}
		GET /subjects/u/versions/1 => {"schema":{"schema":$v1}}
		GET /subjects/u/versions/7 => 40402
		GET /subjects/u/versions/-2 => 42202
		GET /subjects/nobody/latest => 40401
		GET /subjects/u/metadata?properties[k]=v => {"schema":{"version":2}}
		GET /subjects/u/versions/2/referrers => {"ids":[3]}
		POST /subjects/u/lookup {"schema":$v1} => {"schema":{"version":1}}
		POST /subjects/u/lookup {"schema":$text} => 40403
		GET /schemas/ids/1?fetchMaxId=true => {"schema":{"schema":$v1},"maxId":3}
		GET /schemas/ids/9 => 40403
		GET /schemas/ids/1/versions => {"versions":[{"subject":"u","version":1}]}
		GET /schemas?latest_only=true => {"schemas":[{"schema":{"id":3}},{"schema":{"id":2}}]}
		GET /schemas?offset=1&limit=1 => {"schemas":[{"schema":{"id":1}}]}
		POST /subjects/:.dev:s/versions {"schema":"\"string\""} => {"schema":{"id":1,"guid":"095d71cf-1255-6b9d-5e33-0ad575b3df5d"}}
		GET /schemas/guids/095d71cf-1255-6b9d-5e33-0ad575b3df5d => {"schema":{"schema":"\"string\""}}
		GET /schemas/guids/095d71cf-1255-6b9d-5e33-0ad575b3df5d/ids => {"ids":[{"context":".dev","id":1}]}
		GET /contexts => {"contexts":[".",".dev"]}
		GET /subjects?subjectPrefix=:.: => {"subjects":["o","u"]}
		DELETE /contexts/dev => 42211
		POST /subjects/u/versions/1/tags {"tagsToAdd":[{"entityPath":"User.id","entityType":"sr_field","tags":["PII"]}]} => {"schema":{"version":3}}
		GET /subjects/u/latest?findTags=* => {"schema":{"schemaTags":[{"entityPath":"User.id","tags":["PII"]}]}}
		POST /subjects/r/versions {"schema":$v1,"ruleSet":{"domainRules":[{"name":"n","type":"CEL","kind":"condition","expr":"true"}]}} => {"schema":{"ruleSet":{"domainRules":[{"kind":"CONDITION","mode":"WRITEREAD"}]}}}
		DELETE /subjects/u/versions/2 => 42206
		DELETE /subjects/u/versions/0 => 42202
		DELETE /subjects/u/versions/-1 => {"version":3}
		GET /subjects/u/versions?deletedAsNegative=true => {"versions":[1,2,-3]}
		DELETE /subjects/:.dev:s?permanent=true => 40405
		DELETE /subjects/:.dev:s => {"versions":[1]}
		GET /subjects?deletedOnly=true => {"subjects":[":.dev:s"]}
		DELETE /subjects/:.dev:s?permanent=true => {"versions":[1]}
		DELETE /contexts/:.dev: => {}
		GET /contexts => {"contexts":["."]}`)
}

func TestSettings(t *testing.T) {
	t.Parallel()
	start(t, nodetest.Options{}).script(`
		GET /config => {"config":{"compatibility":"BACKWARD"}}
		GET /config?subject=u => 40408
		PATCH /config {"subject":"u","config":{"compatibility":"full","normalize":false,"alias":"a"}} => {"config":{"compatibility":"FULL","normalize":false}}
		PATCH /config {"subject":"u","config":{"compatibilityPolicy":"lenient"},"clear":["alias"]} => {"config":{"compatibility":"FULL","normalize":false,"alias":null,"compatibilityPolicy":"LENIENT"}}
		PATCH /config {"subject":"u","clear":["validateFields","normalize"]} => {"config":{"compatibility":"FULL","normalize":null}}
		PATCH /config {"subject":"u","config":{"compatibility":"sideways"}} => 42203
		PATCH /config {"subject":"u","config":{"compatibilityPolicy":"lax"}} => 400
		PATCH /config {"subject":"u","clear":["colour"]} => 400
		PATCH /config {"subject":"u","config":{"alias":"a"},"clear":["alias"]} => 400
		DELETE /config?subject=u => {"config":{"compatibility":"FULL"}}
		GET /config?subject=u&defaultToGlobal=true => {"config":{"compatibility":"BACKWARD"}}
		PUT /mode {"subject":"u"} => 42204
		PUT /mode {"subject":"u","mode":"import"} => {"mode":"IMPORT"}
		POST /subjects/u/versions {"schema":$v1,"id":70,"version":4} => {"schema":{"id":70,"version":4}}
		GET /mode?subject=u => {"mode":"IMPORT"}
		DELETE /mode?subject=u => {"mode":"IMPORT"}
		GET /mode?subject=u => 40409`)
}

func TestEverySettingCanBeSetAndCleared(t *testing.T) {
	t.Parallel()
	f := start(t, nodetest.Options{})
	all := `{"compatibility":"FULL","compatibilityPolicy":"LENIENT","compatibilityGroup":"g","alias":"a","aliasForDeks":"d","normalize":true,` +
		`"validateFields":true,"validateNewSchemas":false,"validateRules":true,"defaultMetadata":{"sensitive":["a"]},"overrideMetadata":{"sensitive":["b"]},` +
		`"defaultRuleSet":{"domainRules":[{"name":"a","type":"CEL"}]},"overrideRuleSet":{"domainRules":[{"name":"b","type":"CEL"}]}}`
	f.script(`PATCH /config {"subject":"u","config":` + all + `} => {"config":` + all + `}`)
	fields := new(pb.Config).ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		before := must(f.api.UpdateConfig(t.Context(), &pb.UpdateConfigRequest{Subject: "u"}))(t)
		after := must(f.api.UpdateConfig(t.Context(), &pb.UpdateConfigRequest{Subject: "u", Clear: []string{string(field.Name())}}))(t)
		if !before.GetConfig().ProtoReflect().Has(field) || after.GetConfig().ProtoReflect().Has(field) {
			t.Errorf("clearing %s: from %v to %v", field.Name(), before, after)
		}
	}
}

func TestAssociations(t *testing.T) {
	t.Parallel()
	start(t, nodetest.Options{}).script(`
		POST /subjects/u/versions {"schema":$v1} => {}
		POST /associations {"resource":{"id":"r1","namespace":"ns","name":"t"},"associations":[{"subject":"u"}],"dryRun":true} => {}
		GET /associations => {"associations":[]}
		POST /associations {"resource":{"id":"r1","namespace":"ns","name":"t"},"associations":[{"subject":"u"}]} => {"result":{"associations":[{"subject":"u","lifecycle":"WEAK"}]}}
		PUT /associations {"resource":{"id":"r1","namespace":"ns","name":"t"},"associations":[{"associationType":"key","schema":{"schema":"\"string\""}}]} => {"result":{"associations":[{"subject":":.ns:t-key","schema":{"id":1}}]}}
		GET /associations?subject=u => {"associations":[{"resource":{"id":"r1","type":"topic"},"associationType":"value"}]}
		GET /associations?resource.name=t&lifecycle=strong => {"associations":[{"associationType":"key"}]}
		GET /schemas?lifecycles=WEAK => {"schemas":[{"associations":[{"subject":"u"}]}]}
		POST /associations/batch-get {"requests":[{"resource":{"id":"r1"},"associationTypes":["value"]},{}],"includeSchemas":true} => {"results":[{"associations":[{"schema":{"schema":$v1}}]},{"error":{"errorCode":42212}}]}
		POST /associations/batch-mutate {"requests":[{"resource":{"id":"r2","namespace":"ns","name":"x"},"associations":[{"opType":"create","subject":"none"}]}]} => {"results":[{"error":{"errorCode":40907}}]}
		DELETE /subjects/u => 40904
		DELETE /associations/r1?associationTypes=value => {}
		DELETE /subjects/u => {"versions":[1]}`)
}

func TestMistakesChangeNothing(t *testing.T) {
	t.Parallel()
	start(t, nodetest.Options{}).script(`
		PATCH /config {"config":{"compatibility":"FULL"}} => {}
		PATCH /config?subject=u {"config":{"compatibility":"NONE"}} => 400
		PATCH /config {"subjct":"u","config":{"compatibility":"NONE"}} => 400
		DELETE /config?subjct=u => 400
		DELETE /config {"subject":"u"} => 400
		GET /config => {"config":{"compatibility":"FULL"}}
		POST /subjects/u/versions {"schema": => 400
		POST /subjects/u/versions {"schema":"{"} => 42201
		POST /subjects/u/versions {"schema":$v1,"tagsToAdd":[{"entityType":"column"}]} => 400
		POST /subjects/u/versions {"schema":$v1,"ruleSet":{"enableAt":"noon"}} => 400
		GET /schemas/ids/one => 400
		GET /subjects?offset=-1 => 400
		GET /nothing => 404
		PUT /subjects {} => 405
		GET /subjects => {"subjects":[]}`)
}

func TestSubjectsInPaths(t *testing.T) {
	t.Parallel()
	f := start(t, nodetest.Options{})
	for _, subject := range []string{"a/b/c.proto", "a:b", "a:", ":.dev:x/y", "100%", "%41", "a%2Fb", "é ?#+", "x/latest"} {
		path, quoted := "/subjects/"+url.PathEscape(subject), strconv.Quote(subject)
		f.script(`POST ` + path + `/versions {"schema":$v1} => {"schema":{"subject":` + quoted + `}}
			GET ` + path + `/latest => {"schema":{"subject":` + quoted + `}}
			DELETE ` + path + ` => {"versions":[1]}`)
	}
}

func TestOpenAPIDescribesEveryUnaryCall(t *testing.T) {
	t.Parallel()
	_, text := start(t, nodetest.Options{}).call("GET", "/openapi.json", "")
	var description struct {
		Paths map[string]map[string]struct{ OperationID string }
	}
	if err := json.Unmarshal([]byte(text), &description); err != nil {
		t.Fatal(err)
	}
	described := map[string]bool{}
	for _, methods := range description.Paths {
		for _, operation := range methods {
			described[operation.OperationID] = true
		}
	}
	for _, method := range pb.RegistryService_ServiceDesc.Methods {
		if !described[method.MethodName] {
			t.Errorf("%s has no route", method.MethodName)
		}
	}
}
