package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/schemalog/schemalog/registry/front"
)

// endpoint is one entry of --listen.
type endpoint struct {
	scheme, host string
	address      *net.TCPAddr
}

func (e endpoint) url(host string) string {
	return e.scheme + "://" + net.JoinHostPort(host, strconv.Itoa(e.address.Port))
}

// endpoints reads --listen, and refuses any that would be less protected than it seems.
func (cmd *serveCommand) endpoints(a *access) ([]endpoint, error) {
	if len(cmd.Listen) == 0 {
		return nil, errors.New("--listen is empty")
	}
	var all []endpoint
	loopbackOnly, secured := true, false
	for _, entry := range cmd.Listen {
		e, err := parseEndpoint(strings.TrimSpace(entry), a.certificates != nil)
		if err != nil {
			return nil, err
		}
		local := e.address.IP.IsLoopback()
		switch {
		case e.scheme == "https" && a.certificates == nil:
			return nil, fmt.Errorf("listening on %s needs --tls-cert (ssl.keystore.location)", entry)
		case e.scheme == "http" && a.front.RequireCertificate:
			return nil, fmt.Errorf("%s has no TLS, so nobody there could show the client certificate that is required: "+
				"drop that listener, or give --tls-client-auth optional", entry)
		case !local && !a.hasLogin && !cmd.Access.AllowAnonymous:
			return nil, fmt.Errorf("%s can be reached from other machines, and nothing says who may call it. Either turn on a login "+
				"(--users-file, --oidc-issuer or --tls-client-ca), or give --allow-anonymous (SCHEMALOG_ALLOW_ANONYMOUS=true) to let anyone in", entry)
		case !local && e.scheme == "http" && (a.front.Login.Users != nil || a.front.Login.Tokens != nil):
			a.front.Log.Warn("passwords and tokens reach this listener unencrypted; give --tls-cert unless a proxy ends TLS", "listen", entry)
		}
		loopbackOnly, secured = loopbackOnly && local, secured || e.scheme == "https"
		all = append(all, e)
		a.front.Hosts = append(a.front.Hosts, e.host)
	}
	if a.certificates != nil && !secured {
		return nil, errors.New("--tls-cert is given, but every listener is http://; write one as https:// or with no scheme")
	}
	a.front.CheckHost = len(cmd.Access.AllowedHosts) > 0 || loopbackOnly && a.front.AllowAnonymous
	return all, nil
}

func parseEndpoint(entry string, hasCertificate bool) (endpoint, error) {
	scheme, address, explicit := strings.Cut(entry, "://")
	if scheme = strings.ToLower(scheme); !explicit {
		scheme, address = "http", entry
		if hasCertificate {
			scheme = "https"
		}
	}
	address = strings.TrimSuffix(address, "/")
	host, port, err := net.SplitHostPort(address)
	if _, notNumber := strconv.ParseUint(port, 10, 16); err != nil || notNumber != nil || scheme != "http" && scheme != "https" {
		return endpoint{}, fmt.Errorf("--listen %q is not HOST:PORT, such as 127.0.0.1:8081, with http:// or https:// before it at most", entry)
	}
	// What is checked for loopback must be what is bound, so resolve once.
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return endpoint{}, fmt.Errorf("--listen %s: %w", entry, err)
	}
	return endpoint{scheme, host, resolved}, nil
}

// listen binds the endpoints, and notes the port of any that asked for port 0.
func listen(endpoints []endpoint, a *access) ([]net.Listener, error) {
	var listeners []net.Listener
	for _, e := range endpoints {
		bound, err := net.Listen("tcp", e.address.String())
		if err != nil {
			closeAll(listeners)
			return nil, fmt.Errorf("%w; choose another address with --listen", err)
		}
		e.address.Port = bound.Addr().(*net.TCPAddr).Port
		if e.scheme == "https" {
			bound = front.Secure(bound, a.minTLS, a.certificates.Current)
		}
		listeners = append(listeners, bound)
	}
	return listeners, nil
}

func closeAll(listeners []net.Listener) {
	for _, listener := range listeners {
		_ = listener.Close() // it may be closed already
	}
}

// advertised is the URL at which the other replicas reach this one.
func (cmd *serveCommand) advertised(first endpoint) (*url.URL, error) {
	text := cmp.Or(cmd.Advertise, first.url(cmp.Or(cmd.hostName, reachableHost(first.host))))
	u, err := url.Parse(strings.TrimSuffix(text, "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.Port() == "" || u.User != nil || u.Path+u.RawQuery != "" {
		return nil, errors.New("--advertise (host.name, host.port) must come to http://HOST:PORT or https://HOST:PORT")
	}
	return u, nil
}

// reachableHost puts the machine's name in place of "every address".
func reachableHost(host string) string {
	if ip, err := netip.ParseAddr(host); host != "" && (err != nil || !ip.IsUnspecified()) {
		return host
	}
	name, _ := os.Hostname() // an empty one is refused with the URL
	return name
}
