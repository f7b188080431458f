package registry

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/schemalog/schemalog/storage/record"
)

// ErrUnprepared means that the state has changed in a way that needs slow work:
// call [Proposal.Decide] on the newer state, then stage again.
var ErrUnprepared = errors.New("the command was checked against versions or settings that have since changed")

// A Proposal is a command on its way to the log. It remembers each parse and
// check by its inputs, so deciding again costs little unless those have changed.
// It is for one goroutine at a time.
type Proposal struct {
	command Command
	work    work
	// seed makes the GUIDs of new associations, alike in each round.
	seed [2]uint64
}

// Propose starts a proposal.
func (e *Engine) Propose(command Command) *Proposal {
	return &Proposal{
		command: command,
		work:    work{engine: e, memo: map[digest]*outcome{}},
		seed:    [2]uint64{rand.Uint64(), rand.Uint64()},
	}
}

// A Decision is what a command would do to a state.
type Decision struct {
	// Records is empty for a repeat or a dry run.
	Records []record.Record
	Reply   Reply
}

func (p *Proposal) begin(s *State) *txn {
	return &txn{State: s, Proposal: p}
}

// Repeat answers a registration that a state already holds, without checking compatibility.
func (p *Proposal) Repeat(s *State) (Reply, bool) {
	if p.command.Register == nil || p.command.checkCurrent(s) != nil {
		return Reply{}, false
	}
	schema, err := p.command.Register.repeat(p.begin(s))
	return Reply{Schema: schema}, schema != nil && err == nil
}

// Decide says what the command would do, and does the slow work for it. Its error is an [*Error].
func (p *Proposal) Decide(s *State) (Decision, error) {
	if err := p.command.checkCurrent(s); err != nil {
		return Decision{}, err
	}
	t := p.begin(s)
	reply, err := p.command.operation().decide(t)
	if err != nil {
		return Decision{}, err
	}
	return Decision{t.records, reply}, nil
}

// Origin says where a command came from, for its audit entry.
type Origin struct {
	// Command identifies the command across retries.
	Command                    string
	Principal, Address, Client string
	// Time is in Unix milliseconds.
	Time int64
}

// Stage decides again without slow work, applies the result to a scratch
// builder and returns the records to append as one batch, with the audit entry
// and highest IDs. With an error or no records the builder is unchanged. A
// command that has already taken effect gets its reply again.
func (p *Proposal) Stage(scratch *Builder, origin Origin) ([]record.Raw, Reply, error) {
	if reply, done := scratch.Outcome(origin.Command); done {
		return nil, reply, nil
	}
	p.work.frozen, p.work.unprepared = true, false
	decision, err := p.Decide(scratch.State)
	if p.work.frozen = false; p.work.unprepared {
		return nil, Reply{}, ErrUnprepared
	}
	if err != nil || len(decision.Records) == 0 && p.command.TakeOver == nil {
		return nil, decision.Reply, err
	}
	repair := p.begin(scratch.State)
	repair.repairShadowed(p.command.TakeOver != nil)
	raws := scratch.commit(repair.records, &record.Audit{Time: origin.Time, Action: ActionRepair})
	return append(raws, scratch.commit(decision.Records, &record.Audit{
		Time: origin.Time, Command: origin.Command, Action: p.command.Action(), Reply: decision.Reply.brief(),
		Principal: origin.Principal, Address: origin.Address, Client: origin.Client,
	})...), decision.Reply, nil
}

// TakeStaged returns what proposals have changed in the builder since the last call.
func (b *Builder) TakeStaged() []Change {
	staged := b.staged
	b.staged = nil
	return staged
}

// ActionRepair is the action of the audit entries that no caller is behind.
const ActionRepair = "repair-duplicate-id"

// brief is the reply without its schemas' content, which the state has.
func (r Reply) brief() jsontext.Value {
	r = r.mapSchemas(func(schema *Schema) { schema.Content = &record.Content{GUID: schema.GUID, Type: schema.Type} })
	// A reply holds nothing that JSON cannot spell.
	encoded, _ := json.Marshal(&r, jsontext.AllowInvalidUTF8(true))
	return encoded
}

// commit applies records and encodes them, behind an audit entry unless they change nothing that a client can see.
func (b *Builder) commit(records []record.Record, entry *record.Audit) []record.Raw {
	raws := make([]record.Raw, 1, len(records)+2)
	put := func(r record.Record, offset int64) (record.Raw, []Change) {
		r.Offset, r.Timestamp = offset, entry.Time
		raw := record.Encode(r)
		// Applying what a reader will decode lets the builder stand for the log, once that has the records.
		changes, _ := b.Apply(record.Decode(raw))
		b.staged = append(b.staged, changes...)
		return raw, changes
	}
	// The entry stands first, but can only be made last.
	first := b.next
	audited := slices.ContainsFunc(records, func(r record.Record) bool { return r.Kind != record.KindHighestID })
	if audited {
		b.next++
	}
	var atRisk []string
	for _, r := range records {
		raw, changes := put(r, b.next)
		raws = append(raws, raw)
		entry.Changes = append(entry.Changes, DescribeAll(r.Kind, changes)...)
		for _, change := range changes {
			if context := record.ContextOf(change.Subject); change.Old != nil && !slices.Contains(atRisk, context) {
				atRisk = append(atRisk, context)
			}
		}
	}
	// Compaction will drop a replaced record, and with it the proof that its ID was given.
	for _, context := range atRisk {
		if c := b.context(context); c.highestID > c.markedID {
			raw, _ := put(highestIDRecord(context, c), b.next)
			raws = append(raws, raw)
		}
	}
	if !audited {
		return raws[1:]
	}
	for _, raw := range raws[1:] {
		entry.Records = append(entry.Records, raw.Digest())
	}
	if seq, head, ok := b.entries.Max(); ok {
		entry.Seq, entry.Prev = seq, head.Hash()
	}
	entry.Seq++
	raws[0], _ = put(entry.Seal(), first)
	return raws
}

func highestIDRecord(context string, c contextState) record.Record {
	return record.Record{Kind: record.KindHighestID, Subject: context, HighestID: c.highestID}
}

// TakeOver is what a new leader stages, again and again until it yields no
// record: it protects each context's highest ID and repairs reused IDs.
type TakeOver struct{}

func (*TakeOver) action() string      { return "take-over" }
func (*TakeOver) needs(*State) []Need { return []Need{{AccessAdmin, GlobalScope}} }

func (*TakeOver) decide(t *txn) (Reply, error) {
	const contextsPerBatch = 100
	t.contexts.Scan(func(name string, c contextState) bool {
		if c.highestID > c.markedID {
			t.emit(highestIDRecord(name, c))
		}
		return len(t.records) < contextsPerBatch
	})
	return Reply{}, nil
}
