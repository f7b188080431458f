package kafkalog

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/schemalog/schemalog/storage"
	st "github.com/schemalog/schemalog/storage/storagetest"
)

func termOf(w storage.Writer) term { return w.(*writer).term }

func expectFenced(t *testing.T, w storage.Writer) {
	t.Helper()
	_, err := w.Append(st.Context(t), st.Batch("zombie"))
	st.ExpectError(t, err, storage.ErrFenced, "")
}

func TestBrokerRefusesDeposedNode(t *testing.T) {
	c := newCluster(t)
	a, _ := c.node(t)
	deposed := st.Claim(t, a)
	st.Append(t, deposed, st.Batch("a"))
	c.Compact()
	b, f := c.node(t)
	w := st.Claim(t, b)
	if want := (term{firstProducer(topic), 2}); termOf(w) != want || w.Protection() != storage.Fenced {
		t.Errorf("term %v with %s, want %v", termOf(w), w.Protection(), want)
	}
	expectFenced(t, deposed)
	st.Append(t, w, st.Batch("b"))
	f.Expect(t, "a", "b")
}

func TestTiedBarrierLoses(t *testing.T) {
	c := newCluster(t)
	a, f := c.node(t)
	b, _ := c.node(t)
	tied := term{firstProducer(topic), 1}
	winner, err := a.begin(st.Context(t), tied)
	must(t, err)
	_, err = b.begin(st.Context(t), tied)
	st.ExpectError(t, err, storage.ErrFenced, "newer than ours")
	st.Append(t, winner, st.Batch("a"))
	f.Expect(t, "a")
}

func TestClaimClimbsOverHiddenEpoch(t *testing.T) {
	l, _ := newCluster(t).node(t)
	st.Append(t, newWriter(l, term{firstProducer(topic), 3}, barrier{}), st.Batch("no barrier"))
	for range 3 { // two refusals, then a tie in which no barrier arrives
		_, err := l.Claim(st.Context(t))
		st.ExpectError(t, err, storage.ErrFenced, "")
	}
	if w := st.Claim(t, l); termOf(w).epoch != 4 {
		t.Errorf("claimed %v", termOf(w))
	}
}

func TestRolloverSealsTheOldProducer(t *testing.T) {
	c := newCluster(t)
	a, _ := c.node(t)
	a.tried = term{firstProducer(topic), sealEpoch - 2}
	deposed := st.Claim(t, a)
	for epoch := int16(1); epoch <= 2; epoch++ {
		b, _ := c.node(t)
		if w := st.Claim(t, b); termOf(w) != (term{firstProducer(topic) + 1, epoch}) {
			t.Errorf("claimed %v", termOf(w))
		}
	}
	expectFenced(t, deposed)
}

func TestFallsBackToIssuedID(t *testing.T) {
	c := newCluster(t)
	c.onProduce(func(b kmsg.RecordBatch) *kerr.Error {
		if b.ProducerID >= derivedFlag {
			return kerr.UnknownProducerID
		}
		return nil
	})
	c.ControlKey(int16(kmsg.InitProducerID), func(r kmsg.Request) (kmsg.Response, error, bool) {
		resp := r.ResponseKind().(*kmsg.InitProducerIDResponse)
		resp.ProducerID = 7 // kfake's own are random; Kafka counts from 0
		return resp, nil, true
	})
	a, _ := c.node(t)
	deposed := st.Claim(t, a)
	b, _ := c.node(t)
	if w := st.Claim(t, b); w.Protection() != storage.FencedByIssuedID || termOf(w) != (term{7, 2}) {
		t.Errorf("term %v with %s", termOf(w), w.Protection())
	}
	expectFenced(t, deposed)
}

func TestReportsBrokerThatDoesNotFence(t *testing.T) {
	for name, answer := range map[string]func(kmsg.RecordBatch) *kerr.Error{
		"accepts an old epoch": func(b kmsg.RecordBatch) *kerr.Error {
			if b.ProducerEpoch == 0 {
				return errAccept
			}
			return nil
		},
		"refuses every producer ID": func(b kmsg.RecordBatch) *kerr.Error {
			if b.ProducerID >= 0 {
				return kerr.UnknownProducerID
			}
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.onProduce(answer)
			l, f := c.node(t)
			w := st.Claim(t, l)
			if w.Protection() != storage.OffsetCheckOnly {
				t.Errorf("protection is %s", w.Protection())
			}
			st.Append(t, w, st.Batch("a"))
			f.Expect(t, "a")
		})
	}
}

func TestCopiedBarrierDoesNotLendItsProducer(t *testing.T) {
	c := newCluster(t)
	l, _ := c.node(t)
	copied := &kgo.Record{Key: []byte(BarrierKey), Value: barrier{Version: 1, Nonce: "n", Producer: firstProducer("other")}.encode()}
	must(t, c.client(t).ProduceSync(st.Context(t), copied).FirstErr())
	if w := st.Claim(t, l); termOf(w) != (term{firstProducer(topic), 1}) {
		t.Errorf("claimed %v", termOf(w))
	}
}

// forgetful loses the reply to one produce request whenever it is armed.
type forgetful struct {
	net.Conn
	armed *atomic.Bool
	lose  atomic.Bool
}

func (c *forgetful) Write(request []byte) (int, error) {
	if isProduce := len(request) > 6 && request[4] == 0 && request[5] == 0; isProduce && c.armed.CompareAndSwap(true, false) {
		c.lose.Store(true)
	}
	return c.Conn.Write(request)
}

func (c *forgetful) Read(reply []byte) (int, error) {
	n, err := c.Conn.Read(reply)
	if c.lose.Load() {
		return 0, io.ErrUnexpectedEOF
	}
	return n, err
}

func TestLostReplyWritesOnce(t *testing.T) {
	var armed atomic.Bool
	config := newCluster(t).config()
	config.Client = append(config.Client, kgo.Dialer(func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		return &forgetful{Conn: conn, armed: &armed}, err
	}))
	l := opened(t, config)
	f := st.Follow(t, l, 0)
	w := st.Claim(t, l)
	armed.Store(true)
	first := st.Append(t, w, st.Batch("a", "b"))
	if second := st.Append(t, w, st.Batch("c")); armed.Load() || second != first+2 {
		t.Errorf("offsets %d and %d; still armed: %v", first, second, armed.Load())
	}
	f.Expect(t, "a", "b", "c")
}

func TestUnknownOutcomeEndsTheWriter(t *testing.T) {
	c := newCluster(t)
	l, f := c.node(t)
	w := st.Claim(t, l)
	ctx, giveUp := context.WithCancel(st.Context(t))
	c.onProduce(func(kmsg.RecordBatch) *kerr.Error {
		if ctx.Err() != nil {
			return nil
		}
		giveUp()
		return kerr.RequestTimedOut
	})
	_, err := w.Append(ctx, st.Batch("a"))
	st.ExpectError(t, err, context.Canceled, "")
	if _, err := w.Append(st.Context(t), st.Batch("b")); err == nil {
		t.Error("other content was sent under the same sequence number")
	}
	st.Append(t, st.Claim(t, l), st.Batch("c"))
	f.Expect(t, "c")
}

func TestBrokersSizeRefusalKeepsTheWriter(t *testing.T) {
	c := newCluster(t)
	l, f := c.node(t)
	w := st.Claim(t, l)
	c.onProduce(func(b kmsg.RecordBatch) *kerr.Error {
		if b.NumRecords > 1 {
			return kerr.MessageTooLarge
		}
		return nil
	})
	if _, err := w.Append(st.Context(t), st.Batch("a", "b")); !errors.Is(err, storage.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	st.Append(t, w, st.Batch("c"))
	f.Expect(t, "c")
}

func TestIdleWriterKeepsAlive(t *testing.T) {
	config := newCluster(t).config()
	config.KeepAlive = 5 * time.Millisecond
	l := opened(t, config)
	f := st.Follow(t, l, 0)
	w := st.Claim(t, l)
	must(t, l.delivered.Wait(st.Context(t), 4))
	st.Append(t, w, st.Batch("a"))
	f.Expect(t, "a")
}
