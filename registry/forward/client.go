package forward

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/schemalog/schemalog/storage/election"
)

// A Client calls other members. Make one for each [Group]: it numbers the
// calls, and a number must never be used twice under one key.
type Client struct {
	lines lines
	calls atomic.Uint64
	peers *http.Client
	rest  *http.Client
}

// NewClient returns a client. restTLS, which may be nil, is for a Confluent leader.
func NewClient(group Group, restTLS *tls.Config) *Client {
	return &Client{
		lines: lines{group: group, open: map[lineID]*line{}},
		peers: httpClient(&tls.Config{InsecureSkipVerify: true}), //nolint:gosec // The seal proves who answers.
		rest:  httpClient(restTLS),
	}
}

// httpClient goes only where it is told: through no proxy, and after no redirect.
func httpClient(config *tls.Config) *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			DialContext:         (&net.Dialer{Timeout: 2 * time.Second}).DialContext,
			TLSClientConfig:     config,
			TLSHandshakeTimeout: 5 * time.Second,
			MaxIdleConnsPerHost: 256,
			IdleConnTimeout:     20 * time.Second,
			DisableCompression:  true,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Close releases idle connections.
func (c *Client) Close() {
	c.peers.CloseIdleConnections()
	c.rest.CloseIdleConnections()
}

// Write asks a schemalog leader to carry out a write. After any error the
// outcome is unknown; another attempt with the same command ID settles it.
func (c *Client) Write(ctx context.Context, leader election.Member, w Write) (Result, error) {
	resp, err := c.call(ctx, leader, request{Write: &w})
	switch {
	case err != nil:
		return Result{}, err
	case resp.Result == nil:
		return Result{}, ErrNotLeader
	}
	return *resp.Result, nil
}

// Status asks a schemalog member how it is. Only the process that holds that
// member ID can answer, not a successor at its address.
func (c *Client) Status(ctx context.Context, member election.Member) (Status, error) {
	resp, err := c.call(ctx, member, request{})
	switch {
	case err != nil:
		return Status{}, err
	case resp.Status == nil:
		return Status{}, errors.New("its answer has no status")
	}
	return *resp.Status, nil
}

func (c *Client) call(ctx context.Context, to election.Member, message request) (response, error) {
	id := lineID{from: c.lines.group.View().Self, to: to.ID}
	l, err := c.lines.get(id, to)
	if err != nil {
		return response{}, err
	}
	call := c.calls.Add(1)
	body, err := seal(l, call, requestPart, message)
	if err != nil {
		return response{}, err
	}
	stamped, err := l.stamp(call, stamp{UnixMilli: time.Now().UnixMilli(), BodyBytes: int64(len(body))})
	if err != nil {
		return response{}, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, to.URL+Path, bytes.NewReader(body))
	if err != nil {
		return response{}, err
	}
	req.Header = http.Header{fromHeader: {id.from}, toHeader: {id.to}, stampHeader: {stamped}, "Content-Type": {sealedType}}
	got, err := exchange(c.peers, req)
	switch {
	case err != nil:
		return response{}, err
	case got.header.Get(fromHeader) != to.ID:
		return response{}, fmt.Errorf("%w: another process answers there, with HTTP %d", ErrNotThere, got.status)
	case got.status != http.StatusOK:
		return response{}, fmt.Errorf("%w: %.200q", ErrRejected, bytes.TrimSpace(got.body))
	}
	return unseal[response](l, call, responsePart, got.body)
}

// maxAnswerBytes is far above any reply, and bounds what a wrong address can send.
const maxAnswerBytes = 64 << 20

type httpAnswer struct {
	status int
	header http.Header
	body   []byte
}

// exchange sends a request and reads the answer. [ErrNotThere] means that nothing was sent.
func exchange(client *http.Client, req *http.Request) (httpAnswer, error) {
	resp, err := client.Do(req)
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" && !failed.Timeout() {
		return httpAnswer{}, fmt.Errorf("%w: %w", ErrNotThere, failed)
	}
	if err != nil {
		return httpAnswer{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
	return httpAnswer{resp.StatusCode, resp.Header, body}, err
}
