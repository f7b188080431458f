package forward

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/election"
	"github.com/schemalog/schemalog/storage/record"
)

const restType = "application/vnd.schemaregistry.v1+json"

// codeLeaderUnknown is Confluent's answer during a rebalance, when it has written nothing.
const codeLeaderUnknown registry.Code = 50004

// WriteREST has a Confluent or Karapace leader carry out a write, as the
// caller. The result has no position. Such a leader cannot recognise a retry, so
// only after [ErrNotThere] or [ErrNotLeader] is another attempt safe.
func (c *Client) WriteREST(ctx context.Context, leader election.Member, w Write) (Result, error) {
	call, refusal := translate(&w.Command)
	if refusal != nil {
		return Result{Refusal: refusal}, nil
	}
	var body []byte
	if call.body != nil {
		var err error
		if body, err = call.body(); err != nil {
			return Result{}, err
		}
	}
	target := leader.URL + call.path
	if len(call.query) > 0 {
		target += "?" + call.query.Encode()
	}
	req, err := http.NewRequestWithContext(ctx, call.method, target, bytes.NewReader(body))
	if err != nil {
		return Result{}, err
	}
	req.Header = http.Header{"Content-Type": {restType}, "Accept": {restType}, "X-Forward": {"true"}, "X-Request-Id": {w.ID}}
	for name, value := range map[string]string{"Authorization": w.Caller.Authorization, "X-Forwarded-For": w.Caller.Address} {
		if value != "" {
			req.Header.Set(name, value)
		}
	}
	got, err := exchange(c.rest, req)
	if err != nil {
		return Result{}, err
	}
	return call.result(got.status, got.body)
}

// A restCall is a command as Confluent's API spells it.
type restCall struct {
	method, path string
	query        url.Values
	body         func() ([]byte, error)
	// read is nil where a success has no body.
	read func(answer []byte) (registry.Reply, error)
}

func (c restCall) result(status int, answer []byte) (result Result, err error) {
	if status/100 == 2 {
		if c.read != nil {
			result.Reply, err = c.read(answer)
		}
		return result, err
	}
	var refusal registry.Error
	if json.Unmarshal(answer, &refusal) != nil || refusal.Code.Status() != status {
		refusal = registry.Error{Code: registry.Code(status), Message: fmt.Sprintf("The leader answered HTTP %d: %.200q", status, answer)}
	}
	switch {
	case refusal.Code == codeLeaderUnknown:
		return result, ErrNotLeader
	case status/100 != 4:
		return result, &refusal
	case refusal.Code == http.StatusConflict: // as older releases and Karapace spell it
		refusal.Code = registry.CodeIncompatible
	}
	return Result{Refusal: &refusal}, nil
}

func sending[T any](body T) func() ([]byte, error) {
	return func() ([]byte, error) { return json.Marshal(body) }
}

func reading[T any](reply func(T) registry.Reply) func([]byte) (registry.Reply, error) {
	return func(answer []byte) (registry.Reply, error) {
		var value T
		if err := json.Unmarshal(answer, &value); err != nil {
			return registry.Reply{}, fmt.Errorf("read its answer: %w", err)
		}
		return reply(value), nil
	}
}

func flag(name string, value bool) url.Values { return url.Values{name: {strconv.FormatBool(value)}} }

func under(collection, name string) string {
	if name == "" {
		return collection
	}
	return collection + "/" + url.PathEscape(name)
}

func versionPath(subject string, version int32) string {
	if version == registry.Latest {
		return under("/subjects", subject) + "/versions/latest"
	}
	return fmt.Sprintf("%s/versions/%d", under("/subjects", subject), version)
}

func cannot(what string) *registry.Error {
	return registry.Errorf(registry.CodeNotPermitted,
		"A Confluent node leads this group, and it cannot %s. Make a schemalog replica the leader first.", what)
}

func translate(c *registry.Command) (restCall, *registry.Error) {
	if hasRules(c) {
		return restCall{}, cannot("store a rule set")
	}
	for _, spell := range []func(*registry.Command) restCall{schemaCall, settingCall, associationCall} {
		if call := spell(c); call.method != "" {
			return call, nil
		}
	}
	return restCall{}, cannot(fmt.Sprintf("carry out %q", c.Action()))
}

// hasRules reports a rule set, which Confluent would drop and still answer 200.
func hasRules(c *registry.Command) bool {
	var resources []registry.ResourceRequest
	switch {
	case c.Register != nil:
		return c.Register.Request.RuleSet != nil
	case c.Tag != nil:
		return c.Tag.Request.RuleSet != nil || c.Tag.Request.RulesToMerge != nil
	case c.SetConfig != nil:
		return c.SetConfig.Patch.DefaultRuleSet.Value != nil || c.SetConfig.Patch.OverrideRuleSet.Value != nil
	case c.Associate != nil:
		resources = []registry.ResourceRequest{c.Associate.Request}
	case c.Mutate != nil:
		resources = c.Mutate.Requests
	}
	for _, resource := range resources {
		for _, a := range resource.Associations {
			if a.Schema != nil && a.Schema.RuleSet != nil {
				return true
			}
		}
	}
	return false
}

func schemaCall(c *registry.Command) restCall {
	registered := func(subject string) func([]byte) (registry.Reply, error) {
		return reading(func(schema registry.Schema) registry.Reply {
			schema.Subject, schema.Stored, schema.Content = subject, schema.Timestamp != 0, cmp.Or(schema.Content, new(record.Content))
			return registry.Reply{Schema: &schema}
		})
	}
	switch {
	case c.Register != nil:
		op := c.Register
		return restCall{http.MethodPost, under("/subjects", op.Subject) + "/versions", flag("normalize", op.Normalize), sending(op.Request), registered(op.Subject)}
	case c.Tag != nil:
		return restCall{http.MethodPost, versionPath(c.Tag.Subject, c.Tag.Version) + "/tags", nil, sending(c.Tag.Request), registered(c.Tag.Subject)}
	case c.DeleteVersion != nil:
		op := c.DeleteVersion
		return restCall{http.MethodDelete, versionPath(op.Subject, op.Version), flag("permanent", op.Permanent), nil,
			reading(func(version int32) registry.Reply { return registry.Reply{Versions: []int32{version}} })}
	case c.DeleteSubject != nil:
		return restCall{http.MethodDelete, under("/subjects", c.DeleteSubject.Subject), flag("permanent", c.DeleteSubject.Permanent), nil,
			reading(func(versions []int32) registry.Reply { return registry.Reply{Versions: versions} })}
	case c.DeleteContext != nil:
		return restCall{method: http.MethodDelete, path: under("/contexts", c.DeleteContext.Context)}
	}
	return restCall{}
}

// configBody is either answer about a config: PUT and DELETE name the level differently.
type configBody struct {
	record.Config
	PutLevel record.Level `json:"compatibility"`
}

type modeBody struct {
	Mode registry.Patch[string] `json:"mode,omitzero"`
}

func settingCall(c *registry.Command) restCall {
	config := reading(func(body configBody) registry.Reply {
		body.Level = cmp.Or(body.PutLevel, body.Level)
		return registry.Reply{Config: &body.Config}
	})
	mode := reading(func(body modeBody) (reply registry.Reply) {
		if body.Mode.Value != nil {
			reply.Mode = record.Mode(strings.ToUpper(*body.Mode.Value))
		}
		return reply
	})
	switch {
	case c.SetConfig != nil:
		return restCall{http.MethodPut, under("/config", c.SetConfig.Scope), nil, sending(c.SetConfig.Patch), config}
	case c.DeleteConfig != nil:
		return restCall{http.MethodDelete, under("/config", c.DeleteConfig.Scope), nil, nil, config}
	case c.SetMode != nil:
		return restCall{http.MethodPut, under("/mode", c.SetMode.Scope), flag("force", c.SetMode.Force), sending(modeBody{c.SetMode.Mode}), mode}
	case c.DeleteMode != nil:
		return restCall{http.MethodDelete, under("/mode", c.DeleteMode.Scope), flag("recursive", c.DeleteMode.Recursive), nil, mode}
	}
	return restCall{}
}

type mutateBody struct {
	Requests []registry.ResourceRequest `json:"requests,omitempty"`
	Results  []registry.ResourceResult  `json:"results,omitempty"`
}

func associationCall(c *registry.Command) restCall {
	const resources = "/associations/resources"
	with := func(query url.Values, name, value string) url.Values {
		if value != "" {
			query.Set(name, value)
		}
		return query
	}
	switch {
	case c.Associate != nil:
		op := c.Associate
		call := restCall{http.MethodPost, "/associations", with(flag("dryRun", op.DryRun), "context", op.Context), sending(op.Request),
			reading(func(resource registry.Resource) registry.Reply {
				return registry.Reply{Resources: []registry.ResourceResult{{Resource: &resource}}}
			})}
		if op.Upsert {
			call.method, call.path = http.MethodPut, under(resources, op.Request.ID)
		}
		return call
	case c.Dissociate != nil:
		op := c.Dissociate
		query := with(flag("dryRun", op.DryRun), "resourceType", op.ResourceType)
		query["associationType"], query["cascadeLifecycle"] = op.Types, []string{strconv.FormatBool(op.Cascade)}
		return restCall{method: http.MethodDelete, path: under(resources, op.ResourceID), query: query}
	case c.Mutate != nil:
		op := c.Mutate
		return restCall{http.MethodPost, "/associations:batchMutate", with(flag("dryRun", op.DryRun), "context", op.Context),
			sending(mutateBody{Requests: op.Requests}), reading(func(body mutateBody) registry.Reply { return registry.Reply{Resources: body.Results} })}
	}
	return restCall{}
}
