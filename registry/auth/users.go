package auth

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"hash/maphash"
	"runtime"
	"strings"
	"time"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// passwordWait bounds how long a login queues for bcrypt.
const passwordWait = 10 * time.Second

var errWrongPassword = errors.New("the user name or password is wrong")

// Users is a parsed htpasswd file, with the outcomes of the logins checked
// against it; they go when the file changes.
type Users struct {
	hashes map[string][]byte
	decoy  []byte // checked for unknown names, so that timing does not tell them apart

	// Apart, so that a flood of guesses cannot push out those who are logged in.
	accepted memo[string]
	refused  memo[struct{}]
}

// ParseUsers reads "name:bcrypt-hash" lines, as `htpasswd -B` writes them.
func ParseUsers(text []byte) (*Users, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return nil, err
	}
	users, highestCost := &Users{hashes: map[string][]byte{}}, 0
	for i, line := range bytes.Split(text, []byte("\n")) {
		line = bytes.TrimSpace(line)
		if len(line) == 0 || line[0] == '#' {
			continue
		}
		// The line may hold a password in clear, so errors quote none of it.
		name, hash, _ := bytes.Cut(line, []byte(":"))
		name, hash = bytes.TrimSpace(name), bytes.TrimSpace(hash)
		cost, err := bcrypt.Cost(hash)
		if err != nil || len(name) == 0 || len(hash) != 60 {
			return nil, fmt.Errorf("line %d is not NAME:BCRYPT-HASH; make it with `schemalog passwd NAME` or `htpasswd -nB NAME`", i+1)
		}
		if users.hashes[string(name)] != nil {
			return nil, fmt.Errorf("line %d: user %q is listed twice; keep one line", i+1, name)
		}
		users.hashes[string(name)] = hash
		if cost > highestCost {
			highestCost, users.decoy = cost, hash
		}
	}
	return users, nil
}

// Len is the number of users.
func (u *Users) Len() int { return len(u.hashes) }

// UsersFile checks Basic logins against an htpasswd file.
type UsersFile struct {
	*Reloaded[Users]

	// bcrypt gets half the processors at most. Each address queues in a lane
	// first, so that one that guesses holds up few besides itself.
	slots chan struct{}
	lanes [64]chan struct{}
	seed  maphash.Seed
}

// OpenUsers reads an htpasswd file. Run Watch to follow its changes.
func OpenUsers(path string) (*UsersFile, error) {
	file, err := NewReloaded(func() (*Users, error) { return parseFile("users file", path, ParseUsers) }, path)
	if err != nil {
		return nil, err
	}
	f := &UsersFile{Reloaded: file, slots: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2)), seed: maphash.MakeSeed()}
	for i := range f.lanes {
		f.lanes[i] = make(chan struct{}, 1)
	}
	return f, nil
}

func (f *UsersFile) identify(ctx context.Context, credentials, address string) (Identity, error) {
	users, key := f.Current(), digestOf(credentials)
	if id, known, err := users.recall(key); known {
		return id, err
	}
	ctx, cancel := context.WithTimeout(ctx, passwordWait)
	defer cancel()
	for _, queue := range []chan struct{}{f.lanes[maphash.String(f.seed, address)%uint64(len(f.lanes))], f.slots} {
		select {
		case queue <- struct{}{}:
			defer func() { <-queue }()
		case <-ctx.Done():
			return Identity{}, ErrBusy
		}
		if id, known, err := users.recall(key); known {
			return id, err
		}
	}
	name, ok := users.verify(credentials)
	if !ok {
		users.refused.put(key, struct{}{})
		return Identity{}, errWrongPassword
	}
	users.accepted.put(key, name)
	return Identity{Principal: name}, nil
}

func (u *Users) recall(key digest) (id Identity, known bool, err error) {
	if name, ok := u.accepted.get(key); ok {
		return Identity{Principal: name}, true, nil
	}
	if _, ok := u.refused.get(key); ok {
		return Identity{}, true, errWrongPassword
	}
	return Identity{}, false, nil
}

func (u *Users) verify(credentials string) (name string, ok bool) {
	plain, err := base64.StdEncoding.DecodeString(credentials)
	if err != nil {
		return "", false
	}
	name, password, _ := strings.Cut(string(plain), ":")
	hash, listed := u.hashes[name]
	if !listed {
		hash = u.decoy
	}
	matches := bcrypt.CompareHashAndPassword(hash, []byte(password)) == nil
	return strings.Clone(name), matches && listed // a copy, lest it keep the password in memory
}
