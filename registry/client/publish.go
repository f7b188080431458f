package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
)

// compileOwn binds a format to the application's own schema. It writes nothing to the registry.
func compileOwn[T any](ctx context.Context, c *Client, format Format[T], s topicSettings) (*Schema, *Codec[T], error) {
	own := &Schema{Type: format.Type, Text: format.Text}
	if err := c.gather(ctx, own, format.Imports, s.scope()); err != nil {
		return nil, nil, err
	}
	for i, ref := range own.References {
		own.References[i].Direct = slices.ContainsFunc(format.Imports, func(imp Import) bool { return imp.Name == ref.Name })
	}
	codec, err := compile(format, own)
	return own, codec, err
}

func compile[T any](format Format[T], schema *Schema) (*Codec[T], error) {
	if schema != nil && format.Type != "" && schema.Type != format.Type {
		return nil, fmt.Errorf("%w: version %d of %q is %s, not %s", ErrIncompatible, schema.Version, schema.Subject, schema.Type, format.Type)
	}
	codec, err := format.Compile(schema)
	if err != nil {
		return nil, failure(ErrInvalid, err)
	}
	return codec, nil
}

func (i Import) subjectIn(scope string) string { return qualify(scope, cmp.Or(i.Subject, i.Name)) }

// gather adds imports to a schema's references, dependencies first, fetching those that come without a text.
func (c *Client) gather(ctx context.Context, into *Schema, imports []Import, scope string) error {
	has := func(name string) bool {
		return slices.ContainsFunc(into.References, func(ref Reference) bool { return ref.Name == name })
	}
	for _, imp := range imports {
		if has(imp.Name) {
			continue
		}
		if err := c.gather(ctx, into, imp.Imports, scope); err != nil {
			return err
		}
		ref := Reference{Name: imp.Name, Subject: imp.subjectIn(scope), Text: imp.Text}
		if imp.Text == "" {
			stored, err := c.Version(ctx, ref.Subject, imp.Version)
			if err != nil {
				return fmt.Errorf("import %q: %w", imp.Name, err)
			}
			for _, indirect := range stored.References {
				if !has(indirect.Name) {
					into.References = append(into.References, indirect)
				}
			}
			ref.Version, ref.Text = stored.Version, stored.Text
		}
		into.References = append(into.References, ref)
	}
	return nil
}

// A publisher finds or registers a schema and its imports.
type publisher struct {
	client   *Client
	settings topicSettings
	own      *Schema
	// matches recognises a schema that the registry holds under another spelling. It may be nil.
	matches func(own, registered *Schema) bool
	// versions holds each import's version, by name, once it is known.
	versions map[string]int32
}

// publish returns the version of a subject that holds a text.
func (p *publisher) publish(ctx context.Context, subject, text string, imports []Import) (*Schema, error) {
	if found, err := p.findRespelled(ctx, subject, text, imports); found != nil || err != nil {
		return found, err
	}
	references, err := p.references(ctx, imports)
	if err != nil {
		return nil, err
	}
	request := &pb.RegisterRequest{Subject: subject, Schema: text, SchemaType: p.own.Type, References: references, Normalize: p.settings.normalize}
	if p.settings.lookupOnly {
		return p.lookUp(ctx, request)
	}
	reply, err := p.client.api.Register(ctx, request, prompt{})
	return p.client.complete(ctx, subject, reply.GetSchema(), err)
}

// complete adds the references to the version that a call gave for a subject.
// It refuses one from a namesake in another context, whose ID readers would misread.
func (c *Client) complete(ctx context.Context, subject string, found *pb.Schema, err error) (*Schema, error) {
	if err != nil {
		return nil, AsError(err)
	}
	schema, err := c.Version(ctx, subject, found.GetVersion())
	if err == nil && (schema.Subject != found.GetSubject() || schema.ID != found.GetId()) {
		return nil, fmt.Errorf("%w in this subject, only as version %d of %q", ErrNotFound, found.GetVersion(), found.GetSubject())
	}
	return schema, err
}

func (p *publisher) references(ctx context.Context, imports []Import) ([]*pb.Reference, error) {
	var references []*pb.Reference
	for _, imp := range imports {
		if p.versions[imp.Name] == 0 {
			stored, err := p.publish(ctx, imp.subjectIn(p.settings.scope()), imp.Text, imp.Imports)
			if err != nil {
				return nil, fmt.Errorf("import %q: %w", imp.Name, err)
			}
			p.versions[imp.Name] = stored.Version
		}
		references = append(references, &pb.Reference{Name: imp.Name, Subject: cmp.Or(imp.Subject, imp.Name), Version: p.versions[imp.Name]})
	}
	return references, nil
}

// findRespelled looks, newest first, for a live version that only spells the schema differently.
func (p *publisher) findRespelled(ctx context.Context, subject, text string, imports []Import) (*Schema, error) {
	if p.matches == nil {
		return nil, nil
	}
	listed, err := p.client.api.ListVersions(ctx, &pb.ListVersionsRequest{Subject: subject}, prompt{})
	if err = AsError(err); errors.Is(err, ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	own := &Schema{Type: p.own.Type, Text: text}
	if err := p.client.gather(ctx, own, imports, p.settings.scope()); err != nil {
		return nil, err
	}
	var keys []key
	for _, version := range slices.Backward(listed.GetVersions()) {
		keys = append(keys, key{byVersion, subject, version})
	}
	for _, m := range p.client.request(keys) {
		stored, err := m.wait(ctx)
		if err != nil && !errors.Is(err, ErrPermanent) {
			return nil, err
		}
		if err == nil && stored.Type == own.Type && p.matches(own, stored) {
			return stored, nil
		}
	}
	return nil, nil
}

func (p *publisher) lookUp(ctx context.Context, r *pb.RegisterRequest) (*Schema, error) {
	api := p.client.api
	found, err := api.Lookup(ctx, &pb.LookupRequest{
		Subject: r.GetSubject(), Schema: r.GetSchema(), SchemaType: r.GetSchemaType(), References: r.GetReferences(), Normalize: r.GetNormalize(),
	}, prompt{})
	schema, err := p.client.complete(ctx, r.GetSubject(), found.GetSchema(), err)
	if !errors.Is(err, ErrNotFound) {
		return schema, err
	}
	// Say whether registering it would help.
	verdict, checkErr := api.Check(ctx, &pb.CheckRequest{
		Subject: r.GetSubject(), Schema: r.GetSchema(), SchemaType: r.GetSchemaType(), References: r.GetReferences(), Normalize: r.GetNormalize(),
	}, prompt{})
	if checkErr == nil && !verdict.GetCompatible() {
		return nil, incompatible("the schema is not registered, and is not compatible with the subject", verdict.GetFindings())
	}
	return nil, fmt.Errorf("the schema must be registered first: %w", err)
}
