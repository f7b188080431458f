//go:build integration

package sdk

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/schemalog/schemalog/test/harness"
)

type shell struct {
	*testing.T
	replica *harness.Replica
	topic   *harness.Topic
}

func (s shell) run(command, stdin string, status int, args ...string) harness.Result {
	s.Helper()
	args = slices.Concat([]string{command, s.topic.Name, "--url", s.replica.URL, "--brokers", s.topic.Brokers}, args)
	return harness.Command{Args: args, Stdin: stdin}.Run(s).Expect(s, status)
}

var varying = regexp.MustCompile(`"(time|guid)":"[^"]*",|"schemaId":\d+,`)

func (s shell) consumes(want string, args ...string) {
	s.Helper()
	if got := varying.ReplaceAllString(s.run("consume", "", 0, args...).Stdout, ""); got != want {
		s.Errorf("consumed:\n%swant:\n%s", got, want)
	}
}

func (s shell) file(name, text string) string {
	path := filepath.Join(s.TempDir(), name)
	harness.Must(s, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestProduceAndConsume(t *testing.T) {
	t.Parallel()
	replica := harness.StartReplica(t, harness.ReplicaConfig{})
	const ann, bob = `{"id":1,"name":"Ann"}` + "\n", `{"id":2,"name":"Bob","email":"b@x"}` + "\n"
	for name, scenario := range map[string]func(s shell){
		"the latest version unless told otherwise": func(s shell) {
			wantWords(s, s.run("produce", ann, 2).Stderr, s.topic.Name+"-value", "--schema")
			s.replica.Register(s, s.topic.Name+"-value", userV1)
			s.replica.Register(s, s.topic.Name+"-value", userV2)
			wantWords(s, s.run("produce", ann+bob, 0).Stdout, ": 2 (version 2")
			wantWords(s, s.run("produce", ann, 0, "--schema-version", "1", "--header", "--json").Stdout, `"sent": 1`, `"version": 1`)
			s.consumes(`{"id":1,"name":"Ann","email":null}`+"\n"+bob+ann, "--until-end")
			wantWords(s, s.run("produce", "", 1, "--schema", s.file("user.avsc", userText)).Stderr, "User.id")
		},
		"files as people save them": func(s shell) {
			s.run("produce", "\ufeff\r\n"+ann[:len(ann)-1]+"\r\n\r\n  "+ann[:len(ann)-1], 0, "--schema", s.file("User.AVSC", "\ufeff"+userV1+"\r\n"))
			s.consumes(ann+ann, "--until-end")
		},
		"a bad line stops it and loses nothing before": func(s shell) {
			result := s.run("produce", ann+"\n"+`{"id":"x","name":"Bob"}`+"\n"+ann, 1, "--schema", s.file("user.avsc", userV1))
			wantWords(s, result.Stderr, "line 3", "User.id")
			s.consumes(ann, "--until-end")
		},
		"a bad record is reported and passed": func(s shell) {
			s.topic.Produce(s, nil, []byte("junk"))
			s.run("produce", bob, 0, "--schema", s.file("user.json", userJSON))
			result := s.run("consume", "", 1, "--until-end")
			if wantWords(s, result.Stderr, "partition 0, offset 0"); result.Stdout != bob {
				s.Errorf("consumed %s", result.Stdout)
			}
		},
		"Protobuf": func(s shell) {
			file := s.file("user.proto", `syntax = "proto3"; message Other {} message User { int32 id = 1; string name = 2; }`)
			s.run("produce", ann, 0, "--schema", file, "--message", "User")
			s.consumes(ann, "-n", "1")
			wantWords(s, s.run("produce", ann, 2, "--message", "Usr").Stderr, "Usr")
		},
		"plain JSON": func(s shell) {
			s.run("produce", bob, 0, "--schema", s.file("user.avsc", userV2), "--plain-json")
			if stored := string(s.topic.Records(s)[0].Value); stored+"\n" != bob {
				s.Errorf("stored %q", stored)
			}
			s.consumes(bob, "--until-end", "--plain-json")
		},
		"envelopes": func(s shell) {
			const lines = `{"partition":0,"offset":0,"key":"k","headers":[{"name":"a","value":"b"},{"name":"c","base64":"/w=="}],"value":{"id":1,"name":"\u001B[2J"}}
{"partition":0,"offset":1,"keyBase64":"/w==","tombstone":true}
`
			s.run("produce", lines, 0, "--schema", s.file("user.avsc", userV1), "--envelope")
			s.consumes(lines, "--until-end", "--envelope")
			wantWords(s, s.run("produce", `{"key":"k"}`, 1, "--envelope").Stderr, "tombstone")
			wantWords(s, s.run("produce", ann, 1, "--envelope").Stderr, `"id"`)
		},
		"keys with a schema": func(s shell) {
			s.replica.Register(s, s.topic.Name+"-key", `"long"`)
			const line = `{"partition":0,"offset":0,"key":7,"value":{"id":1,"name":"Ann"}}` + "\n"
			s.run("produce", line, 0, "--schema", s.file("user.avsc", userV1), "--key-schema")
			s.consumes(line, "--until-end", "--key-schema")
		},
		"a group goes on where it stopped": func(s shell) {
			s.run("produce", ann+bob, 0, "--schema", s.file("user.json", userJSON))
			group := harness.Unique("group")
			s.consumes(ann, "--group", group, "-n", "1")
			s.consumes(bob, "--group", group, "-n", "1")
		},
	} {
		t.Run(name, func(t *testing.T) { scenario(shell{t, replica, newTopic(t, harness.Brokers(t), 1)}) })
	}
}
