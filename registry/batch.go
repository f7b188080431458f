package registry

import (
	"reflect"
	"slices"
)

// MaxBatchSteps bounds a [Batch]. Its records must also fit one batch of the log.
const MaxBatchSteps = 10_000

// Batch runs steps in order, each on top of the ones before. All take effect
// or none does. Its reply has one of Steps for each.
type Batch struct {
	Steps []BatchStep `json:"steps"`
	// DryRun writes nothing, and reports each refusal in its step instead of stopping at the first.
	DryRun bool `json:"dryRun,omitzero"`
}

// A BatchStep is a registration or a change of config. A reference with
// version 0 means the version that an earlier step gave that subject.
type BatchStep struct {
	Register  *Register  `json:"register,omitzero"`
	SetConfig *SetConfig `json:"setConfig,omitzero"`
}

// A Step is the result of a [BatchStep].
type Step struct {
	// Schema is set for a registration that succeeds.
	Schema *Schema `json:"schema,omitzero"`
	// Changed is false where the registry already had what the step asks for.
	Changed bool   `json:"changed,omitzero"`
	Error   *Error `json:"error,omitzero"`
}

func (*Batch) action() string { return "apply" }

func (c *Batch) needs(s *State) (needs []Need) {
	for _, step := range c.Steps {
		needs = append(needs, (&Command{Register: step.Register, SetConfig: step.SetConfig}).Needs(s)...)
	}
	return needs
}

func (c *Batch) decide(t *txn) (Reply, error) {
	if len(c.Steps) > MaxBatchSteps {
		return Reply{}, Errorf(CodeTooLarge, "The batch has %d steps and the limit is %d; apply it in parts.", len(c.Steps), MaxBatchSteps)
	}
	reply := Reply{Steps: make([]Step, len(c.Steps))}
	versions := map[string]int32{}
	for i, step := range c.Steps {
		result, before := &reply.Steps[i], len(t.records)
		err := t.attempt(func(t *txn) (err error) {
			result.Schema, err = step.run(t, versions)
			return err
		})
		if result.Changed = len(t.records) > before; err == nil {
			continue
		}
		result.Error = new(*AsError(err))
		if !c.DryRun {
			result.Error.Message = "Nothing was applied, because the step for " + DescribeScope(step.scope()) + " is refused. " + result.Error.Message
			return Reply{}, result.Error
		}
	}
	if c.DryRun {
		t.records = nil
	}
	return reply, nil
}

func (s BatchStep) scope() string {
	if s.Register != nil {
		return s.Register.Subject
	}
	return valueOr(s.SetConfig, SetConfig{}).Scope
}

func (s BatchStep) run(t *txn, versions map[string]int32) (*Schema, error) {
	if (s.Register == nil) == (s.SetConfig == nil) {
		return nil, Errorf(CodeBadRequest, "A step is either a registration or a change of config.")
	}
	if s.SetConfig != nil {
		reply, err := s.SetConfig.decide(t)
		if stored, ok := t.configs.Get(s.SetConfig.Scope); ok && reflect.DeepEqual(stored, reply.Config) {
			t.records = nil
		}
		return nil, err
	}
	register, err := s.Register.pinned(versions)
	if err != nil {
		return nil, err
	}
	reply, err := register.decide(t)
	if err == nil {
		versions[register.Subject] = reply.Schema.Version
	}
	return reply.Schema, err
}

// pinned returns a copy whose references with version 0 have their subject's
// number in versions. The error is for one that has none, and stays 0.
func (c Register) pinned(versions map[string]int32) (_ *Register, err error) {
	c.Request.References = slices.Clone(c.Request.References)
	for i, ref := range c.Request.References {
		if ref.Version != 0 {
			continue
		}
		number, ok := versions[ReferencedSubject(c.Subject, ref.Subject)]
		if c.Request.References[i].Version = number; !ok && err == nil {
			err = Errorf(CodeInvalidSchema, "The reference %q needs subject %q, which no earlier step has registered.", ref.Name, ref.Subject)
		}
	}
	return &c, err
}
