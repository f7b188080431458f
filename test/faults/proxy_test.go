//go:build integration

package faults

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/schemalog/schemalog/test/harness"
)

// A proxy stands between one replica and a single broker. It puts its own
// address into the broker's answers, so that the replica never goes round it.
type proxy struct {
	addr, broker string
	// gate is write-locked while traffic is held.
	gate     sync.RWMutex
	held     atomic.Bool
	requests [128]atomic.Int64 // by API key
	// loseReply makes the next produce request land and its answer vanish.
	loseReply atomic.Bool
}

func startProxy(t testing.TB, broker string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	p := &proxy{addr: listener.Addr().String(), broker: broker}
	t.Cleanup(func() { p.release(); _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go p.carry(conn)
		}
	}()
	return p
}

// hold keeps all traffic, in both directions, until release delivers it.
func (p *proxy) hold() {
	p.gate.Lock()
	p.held.Store(true)
}

func (p *proxy) release() {
	if p.held.Swap(false) {
		p.gate.Unlock()
	}
}

func (p *proxy) carry(client net.Conn) {
	defer client.Close()
	broker, err := net.Dial("tcp", p.broker)
	if err != nil {
		return
	}
	defer broker.Close()
	var doomed atomic.Bool
	go func() {
		defer client.Close()
		p.relay(broker, client, func(frame []byte) []byte {
			if doomed.Load() {
				return nil
			}
			return bytes.ReplaceAll(frame, wireAddress(p.broker), wireAddress(p.addr))
		})
	}()
	p.relay(client, broker, func(frame []byte) []byte {
		key := kmsg.Key(binary.BigEndian.Uint16(frame[4:]))
		p.requests[key].Add(1)
		if key == kmsg.Produce && p.loseReply.Swap(false) {
			doomed.Store(true)
		}
		return frame
	})
}

// relay copies Kafka's frames through edit, until one side closes or edit returns nil.
func (p *proxy) relay(from io.Reader, to io.Writer, edit func(frame []byte) []byte) {
	for {
		frame := make([]byte, 4)
		if _, err := io.ReadFull(from, frame); err != nil {
			return
		}
		frame = append(frame, make([]byte, binary.BigEndian.Uint32(frame))...)
		if _, err := io.ReadFull(from, frame[4:]); err != nil {
			return
		}
		p.gate.RLock()
		frame = edit(frame)
		p.gate.RUnlock()
		if _, err := to.Write(frame); err != nil || frame == nil {
			return
		}
	}
}

// wireAddress is a host and port as Kafka's answers spell them.
func wireAddress(addr string) []byte {
	parsed := netip.MustParseAddrPort(addr)
	return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
}
