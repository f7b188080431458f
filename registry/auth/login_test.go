package auth

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schemalog/schemalog/registry/auth/authtest"
)

func basicLogin(t *testing.T, text string) (Login, string) {
	t.Helper()
	path := authtest.File(t, text)
	users, err := OpenUsers(path)
	if err != nil {
		t.Fatal(err)
	}
	return Login{Users: users}, path
}

func TestPasswords(t *testing.T) {
	apache := strings.Replace(authtest.Users("bob"), "$2a$", "$2y$", 1)
	login, _ := basicLogin(t, "\ufeff"+strings.ReplaceAll(authtest.Users("ann")+"\n# staff\n"+apache, "\n", " \r\n"))
	for header, want := range map[string]string{
		authtest.Basic("ann", "pw-of-ann"):                 "ann",
		"bAsIc  " + authtest.Basic("bob", "pw-of-bob")[6:]: "bob",
		authtest.Basic("ann", "pw-of-bob"):                 "",
		authtest.Basic("Ann", "pw-of-ann"):                 "",
		authtest.Basic("unlisted", "pw-of-ann"):            "", // matches the decoy
		authtest.Basic("", ""):                             "",
		"Basic !":                                          "",
		"Bearer x":                                         "",
	} {
		for range 2 { // checked, then remembered
			if id, err := login.Identify(t.Context(), header, "a"); id.Principal != want || (err == nil) != (want != "") {
				t.Errorf("%s: %q, %v", header, id.Principal, err)
			}
		}
	}
}

func TestKnownPasswordsSkipTheQueueUntilTheFileChanges(t *testing.T) {
	login, path := basicLogin(t, authtest.Users("ann", "bob"))
	ann := authtest.Basic("ann", "pw-of-ann")
	if _, err := login.Identify(t.Context(), ann, "a"); err != nil {
		t.Fatal(err)
	}
	for range cap(login.Users.slots) {
		login.Users.slots <- struct{}{}
	}
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := login.Identify(gone, ann, "a"); err != nil {
		t.Errorf("a known password waited for bcrypt: %v", err)
	}
	if _, err := login.Identify(gone, authtest.Basic("bob", "pw-of-bob"), "a"); !errors.Is(err, ErrBusy) {
		t.Errorf("a new password did not wait: %v", err)
	}
	<-login.Users.slots

	authtest.Replace(t, path, authtest.Users("bob"))
	login.Users.poll(slog.New(slog.DiscardHandler))
	login.Users.poll(slog.New(slog.DiscardHandler))
	if _, err := login.Identify(t.Context(), ann, "a"); !errors.Is(err, errWrongPassword) {
		t.Errorf("a removed user: %v", err)
	}
}

func TestUsersFileErrorsQuoteNoPassword(t *testing.T) {
	for text, want := range map[string]string{
		"\nann:hunter2":              "line 2 is not",
		"ann:$apr1$hunter2$abcdefgh": "line 1 is not",
		"hunter2":                    "line 1 is not",
		authtest.Users("ann", "ann"): `line 2: user "ann" is listed twice`,
	} {
		if _, err := ParseUsers([]byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func tokenLogin(t *testing.T, issuer *authtest.Issuer, principalClaim string) Login {
	t.Helper()
	tokens, err := NewTokens(t.Context(), TokenConfig{
		Issuer: issuer.URL, Audience: authtest.Audience, PrincipalClaim: principalClaim, GroupsClaim: "realm.roles",
	})
	if err != nil {
		t.Fatal(err)
	}
	return Login{Tokens: tokens}
}

func TestTokens(t *testing.T) {
	type claims = authtest.Claims
	issuer := authtest.NewIssuer(t)
	login := tokenLogin(t, issuer, "email")
	good := issuer.Token(claims{"email": "ann@x", "realm": claims{"roles": []string{"a", "b"}}})
	id, err := login.Identify(t.Context(), "Bearer "+good, "")
	if err != nil || id.Principal != "ann@x" || !slices.Equal(id.Groups, []string{"a", "b"}) {
		t.Fatalf("%+v, %v", id, err)
	}
	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + strings.Split(good, ".")[1] + "."
	for token, want := range map[string]string{
		issuer.Token(claims{"email": "a", "aud": "other"}):                   "audience",
		issuer.Token(claims{"email": "a", "iss": "other"}):                   "not from issuer",
		issuer.Token(claims{"email": "a", "exp": 1000}):                      "expired",
		issuer.Token(claims{"email": "a", "exp": nil}):                       "malformed",
		issuer.Token(claims{"email": "a", "email_verified": false}):          "not verified",
		issuer.Token(claims{"sub": "a"}):                                     `no "email" claim`,
		authtest.NewIssuer(t).Token(claims{"email": "a", "iss": issuer.URL}): "not signed",
		issuer.Token(claims{"email": "a", "nbf": time.Now().Unix() + 30*60}): "not valid yet",
		unsigned:   "not signed",
		"nonsense": "malformed",
		strings.Repeat("x", MaxAuthorizationBytes+1): "limit",
	} {
		if _, err := login.Identify(t.Context(), "Bearer "+token, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestRememberedTokenStillExpires(t *testing.T) {
	issuer := authtest.NewIssuer(t)
	login := tokenLogin(t, issuer, "sub")
	token := issuer.Token(authtest.Claims{"sub": "ann", "exp": 1000})
	login.Tokens.accepted.put(digestOf(token), acceptedToken{Identity{Principal: "ann", Expires: time.Unix(1000, 0)}, time.Now().Add(time.Hour)})
	if _, err := login.Identify(t.Context(), "Bearer "+token, ""); err == nil {
		t.Error("accepted")
	}
}

func TestIssuerOutageIsNotAWrongLogin(t *testing.T) {
	issuer := authtest.NewIssuer(t)
	login := tokenLogin(t, issuer, "sub")
	issuer.Close()
	if _, err := login.Identify(t.Context(), "Bearer "+issuer.Token(authtest.Claims{"sub": "ann"}), ""); !errors.Is(err, ErrIssuerDown) {
		t.Error(err)
	}
}

func TestKeysNeedHTTPS(t *testing.T) {
	_, err := NewTokens(t.Context(), TokenConfig{Issuer: "i", Audience: "a", KeysURL: "http://issuer.invalid/keys"})
	if err == nil || !strings.Contains(err.Error(), "not an https URL") {
		t.Error(err)
	}
}

func TestRateIsPerCallerAndBounded(t *testing.T) {
	limit, now := NewRateLimit(1, 2), time.Now()
	ann := Caller{Principal: "ann", Address: "1"}
	got := []bool{
		limit.allowAt(ann, now), limit.allowAt(ann, now), limit.allowAt(Caller{Principal: "ann", Address: "2"}, now),
		limit.allowAt(Caller{Address: "1"}, now), limit.allowAt(ann, now.Add(time.Second)),
	}
	if !slices.Equal(got, []bool{true, true, false, true, true}) {
		t.Error(got)
	}
	for i := range 10_000 {
		limit.allowAt(Caller{Address: fmt.Sprint(i)}, now.Add(time.Duration(i)*time.Second))
	}
	if len(limit.buckets) > 1024 {
		t.Errorf("%d buckets are kept", len(limit.buckets))
	}
}
