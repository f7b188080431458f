package main

import (
	"context"
	"errors"
	"net/http"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/plan"
	"github.com/schemalog/schemalog/storage/record"
)

// remote is a running registry's services.
type remote struct {
	pb.RegistryServiceClient
	pb.EvolutionServiceClient
}

func remoteOf(connection *client.Client) remote {
	return remote{connection.API(), pb.NewEvolutionServiceClient(connection.Conn())}
}

// call connects for the length of use, and gives a failed call the registry's own words.
func (f *serverFlags) call(use func(remote) error) error {
	connection, err := f.dial()
	if err != nil {
		return err
	}
	defer connection.Close()
	return client.AsError(use(remoteOf(connection)))
}

// ask is [serverFlags.call] for a command to which a refusal or a miss is the answer no.
func (f *serverFlags) ask(use func(remote) error) error {
	err := f.call(use)
	if refusal, ok := errors.AsType[*client.Error](err); ok && isAnswer(refusal.Code) {
		return answerNo(err)
	}
	return err
}

// isAnswer tells a refusal of a sound request from a request that could not be judged.
func isAnswer(errorCode int32) bool {
	code := registry.Code(errorCode)
	return code > 1000 && (code.Status() == http.StatusNotFound || code.Status() == http.StatusConflict) ||
		code == registry.CodeReferenced || code == registry.CodeNotPermitted
}

func (r remote) finder(ctx context.Context) plan.Finder {
	return func(wanted []registry.Wanted) ([][]record.Reference, error) {
		request := new(pb.FindReferencesRequest)
		for _, w := range wanted {
			name := &pb.WantedName{Name: w.Name, Referrer: w.Referrer, SchemaType: string(w.Type), Subject: w.Subject}
			if w.Text != nil {
				name.Text = schemaInput(w.Text.Schema, w.Text.Type, w.Text.References)
			}
			request.Names = append(request.Names, name)
		}
		reply, err := r.FindReferences(ctx, request)
		found := make([][]record.Reference, len(reply.GetCandidates()))
		for i, candidates := range reply.GetCandidates() {
			for _, ref := range candidates.GetReferences() {
				found[i] = append(found[i], record.Reference{Name: ref.GetName(), Subject: ref.GetSubject(), Version: ref.GetVersion()})
			}
		}
		return found, err
	}
}

func schemaInput(text, format string, references []record.Reference) *pb.SchemaInput {
	input := &pb.SchemaInput{Schema: text, SchemaType: format}
	for _, ref := range references {
		input.References = append(input.References, &pb.Reference{Name: ref.Name, Subject: ref.Subject, Version: ref.Version})
	}
	return input
}

func entryInput(entry *plan.Entry) *pb.SchemaInput {
	return schemaInput(entry.File.Text, string(entry.File.Type), entry.References)
}
