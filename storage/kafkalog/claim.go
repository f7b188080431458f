package kafkalog

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/schemalog/schemalog/storage"
)

// Claim implements [storage.Log]. It writes a barrier in the next epoch and reads
// it back, because the broker also answers "written" to a rival's barrier in the same epoch.
func (l *Log) Claim(ctx context.Context) (storage.Writer, error) {
	if l.readOnly {
		return nil, storage.Unusable(fmt.Errorf("topic %s is open for reading only", l.config.Topic))
	}
	ctx, cancel := storage.While(ctx, l.life)
	defer cancel()
	l.claiming.Lock()
	defer l.claiming.Unlock()

	end, err := l.End(ctx)
	if err == nil {
		err = l.delivered.Wait(ctx, end)
	}
	if err != nil {
		return nil, fmt.Errorf("read the log to its end: %w", err)
	}
	w, err := l.raiseBarrier(ctx)
	if err != nil {
		return nil, err
	}
	if w.protection, err = l.probe(ctx, w.term); err != nil {
		return nil, err
	}
	w.startKeepAlive()
	return w, nil
}

// raiseBarrier starts a term under the best producer ID that the broker accepts:
// the one that earlier writers used, or else a newly issued one, or else none.
func (l *Log) raiseBarrier(ctx context.Context) (*writer, error) {
	if !fenceEnabled {
		return l.begin(ctx, noTerm)
	}
	t, err := l.nextTerm(ctx)
	var w *writer
	if err == nil {
		w, err = l.begin(ctx, t)
	}
	if !refusesProducer(err) {
		return w, err
	}
	if t, err = l.issuedTerm(ctx); err == nil {
		w, err = l.begin(ctx, t)
	}
	// Nobody else has that ID, so a fence means that the broker lets no client raise an epoch.
	if refusesProducer(err) || isFence(err) {
		return l.begin(ctx, noTerm)
	}
	return w, err
}

// nextTerm returns the term above all that were seen or tried. The log can
// hide the broker's epoch, so one that was tried is never tried again.
func (l *Log) nextTerm(ctx context.Context) (term, error) {
	last, _ := l.sightings.get()
	if last == (term{}) {
		last.producer = firstProducer(l.config.Topic)
	}
	if l.tried.after(last) && (l.tried.producer == last.producer || l.tried.derived() && last.derived()) {
		last = l.tried
	}
	if last.epoch < sealEpoch-1 {
		return term{last.producer, last.epoch + 1}, nil
	}
	if last.epoch < sealEpoch {
		// If a rival's seal came first, it serves as well.
		if _, _, err := l.writeBarrier(ctx, term{last.producer, sealEpoch}); err != nil && !isFence(err) {
			return term{}, err
		}
	}
	if !last.derived() {
		return l.issuedTerm(ctx)
	}
	return term{last.producer + 1, 1}, nil
}

func (l *Log) issuedTerm(ctx context.Context) (t term, err error) {
	err = l.retry(ctx, l.config.timing.patience, func(ctx context.Context) error {
		resp, err := kmsg.NewPtrInitProducerIDRequest().RequestWith(ctx, l.client)
		if err != nil {
			return err
		}
		t = term{resp.ProducerID, resp.ProducerEpoch + 1}
		return kerr.ErrorForCode(resp.ErrorCode)
	})
	return t, err
}

func (l *Log) writeBarrier(ctx context.Context, t term) (w *writer, offset int64, err error) {
	w = newWriter(l, t, barrier{Version: barrierVersion, Nonce: rand.Text(), Node: l.config.Node, Producer: t.producer})
	offset, err = w.Append(ctx, w.barrierRecord())
	return w, offset, err
}

// begin returns the writer of term t, if its barrier turns out to be the newest.
func (l *Log) begin(ctx context.Context, t term) (*writer, error) {
	l.tried = t
	w, offset, err := l.writeBarrier(ctx, t)
	if err != nil {
		return nil, fmt.Errorf("write the barrier: %w", err)
	}
	if err := l.delivered.Wait(ctx, offset+1); err != nil {
		return nil, fmt.Errorf("read the barrier back: %w", err)
	}
	if _, nonce := l.sightings.get(); nonce != w.barrier.Nonce {
		return nil, fmt.Errorf("%w: its barrier is newer than ours", storage.ErrFenced)
	}
	return w, nil
}

// probe finds out, once, whether the broker refuses the epoch before t.
func (l *Log) probe(ctx context.Context, t term) (storage.Protection, error) {
	if t != noTerm && l.probed == unprobed {
		deposed := newWriter(l, term{t.producer, t.epoch - 1}, barrier{})
		switch _, err := deposed.Append(ctx, []storage.Record{{Key: []byte(probeKey)}}); {
		case err == nil:
			l.probed = ignoresEpochs
		case isFence(err) || refusesProducer(err):
			l.probed = enforcesEpochs
		default:
			return "", fmt.Errorf("test the broker's fence: %w", err)
		}
	}
	switch {
	case t == noTerm || l.probed == ignoresEpochs:
		l.config.Logger.Warn("this broker does not fence: a deposed leader's write would be noticed, but not stopped")
		return storage.OffsetCheckOnly, nil
	case t.derived():
		return storage.Fenced, nil
	default:
		return storage.FencedByIssuedID, nil
	}
}

type probeResult int

const (
	unprobed probeResult = iota
	enforcesEpochs
	ignoresEpochs
)

func hasCode(err error, codes ...*kerr.Error) bool {
	for _, code := range codes {
		if errors.Is(err, code) {
			return true
		}
	}
	return false
}

// isFence reports whether the broker knows a later epoch or another sequence.
func isFence(err error) bool {
	return hasCode(err, kerr.InvalidProducerEpoch, kerr.ProducerFenced, kerr.OutOfOrderSequenceNumber, kerr.DuplicateSequenceNumber)
}

// refusesProducer reports whether the broker will not have the producer ID at all.
func refusesProducer(err error) bool {
	return hasCode(err, kerr.UnknownProducerID, kerr.InvalidProducerIDMapping, kerr.InvalidRecord, kerr.InvalidRequest,
		kerr.UnsupportedVersion, kerr.UnsupportedForMessageFormat, kerr.ClusterAuthorizationFailed)
}
