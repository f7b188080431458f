package main

import (
	"cmp"
	"net"
	"slices"
	"strings"
)

// confluentListener is one entry of the listeners property.
type confluentListener struct{ name, scheme, address string }

func (s *settings) listeners(cmd *serveCommand, deployment bool) {
	listeners := s.parseListeners(deployment)
	var urls, secured []string
	for _, l := range listeners {
		urls = append(urls, l.scheme+"://"+l.address)
		if l.scheme == "https" && !slices.Contains(secured, l.name) {
			secured = append(secured, l.name)
		}
	}
	s.set("listen", strings.Join(urls, ","), "listeners")
	if len(secured) == 1 {
		s.adoptListenerTLS(secured[0])
	}
	// With --listen given, a key store still secures it unless Confluent left the store unused.
	if len(secured) > 0 || s.given["listen"] && s.values["ssl.keystore.location"] != "" && anyHTTPS(cmd.Listen) {
		s.serverTLS(&cmd.TLS)
	} else {
		s.ignore("ssl.")
	}
	s.advertise(cmd, listeners)
}

func anyHTTPS(listen []string) bool {
	return slices.ContainsFunc(listen, func(address string) bool { return strings.HasPrefix(address, "https://") })
}

func (s *settings) parseListeners(deployment bool) []confluentListener {
	list, _ := s.take("listeners")
	if port, _ := s.take("port"); list == "" && deployment {
		list = "http://0.0.0.0:" + cmp.Or(port, "8081")
	}
	schemes := map[string]string{"http": "http", "https": "https"}
	named, _ := s.take("listener.protocol.map")
	for _, entry := range splitList(strings.ToLower(named)) {
		name, scheme, _ := strings.Cut(entry, ":")
		schemes[strings.TrimSpace(name)] = strings.TrimSpace(scheme)
	}
	var listeners []confluentListener
	for i, entry := range splitList(list) {
		name, address, _ := strings.Cut(entry, "://")
		l := confluentListener{name: strings.ToLower(name), address: strings.TrimSuffix(address, "/")}
		if l.scheme = schemes[l.name]; l.scheme != "http" && l.scheme != "https" {
			s.refuse("listeners", "entry %d is not http://HOST:PORT or https://HOST:PORT, nor named in listener.protocol.map", i+1)
			continue
		}
		listeners = append(listeners, l)
	}
	return listeners
}

// adoptListenerTLS makes the only secured listener's own settings the general ones.
func (s *settings) adoptListenerTLS(name string) {
	for _, property := range s.remaining() {
		if rest, ok := strings.CutPrefix(property, "listener.name."+name+".ssl."); ok {
			s.values["ssl."+rest], _ = s.take(property)
		}
	}
}

func (s *settings) serverTLS(flags *serverTLSFlags) {
	mode, from := s.take("ssl.client.authentication")
	if required, _ := s.take("ssl.client.auth"); mode == "" && strings.EqualFold(required, "true") {
		mode = "REQUIRED"
	}
	switch strings.ToUpper(mode) {
	case "REQUIRED":
		s.set("tls-client-auth", "required", from)
	case "REQUESTED":
		s.set("tls-client-auth", "optional", from)
	case "", "NONE":
		// The trust store then serves only to reach the leader.
		if !s.given["tls-client-ca"] {
			s.set("tls-client-auth", "none", from)
		}
	default:
		s.refuse(from, "%q is not NONE, REQUESTED or REQUIRED", mode)
	}
	flags.trustPEM, flags.identityPEM = s.stores("ssl.", "tls-client-", "tls-")
}

// advertise picks the listener that other replicas call, as Confluent does.
func (s *settings) advertise(cmd *serveCommand, listeners []confluentListener) {
	host, from := s.take("host.name")
	port, _ := s.take("host.port")
	name, _ := s.take("inter.instance.listener.name")
	scheme, _ := s.take("schema.registry.inter.instance.protocol", "inter.instance.protocol")
	if s.given["listen"] || len(listeners) == 0 {
		cmd.hostName = host
		return
	}
	chosen := listeners[len(listeners)-1]
	for _, l := range listeners {
		if strings.EqualFold(l.scheme, cmp.Or(scheme, "http")) {
			chosen = l
		}
	}
	if i := slices.IndexFunc(listeners, func(l confluentListener) bool { return strings.EqualFold(l.name, name) }); i >= 0 {
		chosen = listeners[i]
	}
	listenHost, listenPort, err := net.SplitHostPort(chosen.address)
	if err != nil {
		return // reported when it is listened on
	}
	s.set("advertise", chosen.scheme+"://"+net.JoinHostPort(cmp.Or(host, reachableHost(listenHost)), cmp.Or(port, listenPort)), from)
}

// login refuses to run with less protection than the settings asked for.
func (s *settings) login(cmd *serveCommand) {
	method, from := s.take("authentication.method")
	roles, _ := s.take("authentication.roles")
	switch method = strings.ToUpper(method); {
	case method == "" || method == "NONE":
		s.ignore("authentication.")
		return
	case method == "BASIC" && cmd.Access.UsersFile == "":
		s.refuse(from, "BASIC needs --users-file, since JAAS login modules cannot be loaded; `schemalog passwd NAME` makes its lines")
	case method == "BEARER" && cmd.Access.OIDC.Issuer == "":
		s.refuse(from, "BEARER needs --oidc-issuer and --oidc-audience")
	case method != "BASIC" && method != "BEARER":
		s.refuse(from, "%q is not NONE, BASIC or BEARER", method)
	}
	if roles != "" && roles != "*" && roles != "**" && cmd.Access.PolicyFile == "" {
		s.refuse("authentication.roles", "without --policy-file every user would get in; grant the roles there, as groups")
	}
}
