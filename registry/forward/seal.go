package forward

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/schemalog/schemalog/storage/election"
)

const (
	fromHeader  = "Schemalog-From"
	toHeader    = "Schemalog-To"
	stampHeader = "Schemalog-Stamp"

	// maxAge is how far a call's time may lie from the receiver's clock.
	maxAge = 5 * time.Minute
	// replayWindow is how many later calls may overtake one.
	replayWindow = 4096
)

// A call has three sealed parts. Its number and the part make the nonce, which
// ties them together: no part fits another call.
type part byte

const (
	stampPart part = iota
	requestPart
	responsePart
)

// A line is one direction between two member IDs.
type line struct {
	aead cipher.AEAD

	mu   sync.Mutex
	seen []uint64 // by call number modulo replayWindow, at the receiving end
}

type lineID struct{ from, to string }

// lines holds the lines between this process and the group's members.
type lines struct {
	group Group
	mu    sync.Mutex
	open  map[lineID]*line
}

// get returns the line, one end of which is peer.
func (ls *lines) get(id lineID, peer election.Member) (*line, error) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l, ok := ls.open[id]; ok {
		return l, nil
	}
	aead, err := ls.derive(id, peer)
	if err != nil {
		return nil, fmt.Errorf("derive the key shared with %s: %w", peer.ID, err)
	}
	// A member ID never returns to the group, so its calls cannot be replayed once it has gone.
	view := ls.group.View()
	gone := func(id string) bool { _, in := view.Member(id); return !in && id != view.Self }
	maps.DeleteFunc(ls.open, func(id lineID, _ *line) bool { return gone(id.from) || gone(id.to) })
	ls.open[id] = &line{aead: aead}
	return ls.open[id], nil
}

func (ls *lines) derive(id lineID, peer election.Member) (cipher.AEAD, error) {
	if !peer.Ours() {
		return nil, errors.New("it is not a schemalog replica")
	}
	secret, err := ls.group.Key().ECDH(peer.Key)
	if err != nil {
		return nil, err
	}
	key, err := hkdf.Key(sha256.New, secret, nil, fmt.Sprintf("%s %q %q", Path, id.from, id.to), 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCM(block)
}

func nonce(call uint64, p part) []byte {
	return append(binary.BigEndian.AppendUint64(make([]byte, 0, 12), call), 0, 0, 0, byte(p))
}

// seal encodes and encrypts one part of a call.
func seal[T any](l *line, call uint64, p part, message T) ([]byte, error) {
	plain, err := json.Marshal(message, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	return l.aead.Seal(plain[:0], nonce(call, p), plain, nil), nil
}

// unseal undoes [seal], in place.
func unseal[T any](l *line, call uint64, p part, sealed []byte) (message T, err error) {
	plain, err := l.aead.Open(sealed[:0], nonce(call, p), sealed, nil)
	if err != nil {
		return message, err
	}
	return message, json.Unmarshal(plain, &message)
}

// A stamp travels in a header, so that no body is read from a stranger.
type stamp struct {
	UnixMilli int64 `json:"t"`
	BodyBytes int64 `json:"n"`
}

func (l *line) stamp(call uint64, s stamp) (string, error) {
	sealed, err := seal(l, call, stampPart, s)
	return base64.RawURLEncoding.EncodeToString(append(binary.BigEndian.AppendUint64(nil, call), sealed...)), err
}

// admit checks a stamp, and accepts each at most once.
func (l *line) admit(header string) (call uint64, s stamp, err error) {
	raw, err := base64.RawURLEncoding.DecodeString(header)
	if err != nil || len(raw) < 8 {
		return 0, s, errors.New("the call has no stamp")
	}
	call = binary.BigEndian.Uint64(raw)
	if s, err = unseal[stamp](l, call, stampPart, raw[8:]); err != nil {
		return 0, s, errors.New("the call was not sealed by the member that it names")
	}
	if age := time.Since(time.UnixMilli(s.UnixMilli)).Abs(); age > maxAge {
		return 0, s, fmt.Errorf("the call's time is %s from the receiver's; keep the replicas' clocks within %s", age.Round(time.Second), maxAge)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.seen == nil {
		l.seen = make([]uint64, replayWindow)
	}
	slot := &l.seen[call%replayWindow]
	if *slot >= call {
		return 0, s, errors.New("the call was delivered before, or too late to tell")
	}
	*slot = call
	return call, s, nil
}
