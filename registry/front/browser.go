package front

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/rs/cors"

	"github.com/schemalog/schemalog/registry/auth"
)

// CORS names the pages on other origins that may call the registry. The zero value names none.
type CORS struct {
	// Origins may each hold one "*".
	Origins []string
	// Methods default to GET, POST and HEAD.
	Methods []string
	// Headers default to those that the registry reads.
	Headers []string
}

type origins struct {
	*cors.Cors
	methods []string
}

func newOrigins(c CORS) *origins {
	if len(c.Origins) == 0 {
		return nil
	}
	methods := []string{http.MethodGet, http.MethodPost, http.MethodHead}
	if len(c.Methods) > 0 {
		methods = strings.Split(strings.ToUpper(strings.Join(c.Methods, ",")), ",")
	}
	if len(c.Headers) == 0 {
		c.Headers = []string{"Accept", "Authorization", "Content-Type", "X-Request-ID", "X-Requested-With"}
	}
	return &origins{methods: methods, Cors: cors.New(cors.Options{
		AllowedOrigins: c.Origins, AllowedMethods: methods, AllowedHeaders: c.Headers,
		AllowCredentials: !slices.Contains(c.Origins, "*"),
	})}
}

// admitOrigin answers preflights, and refuses what a page on another origin
// sends unless CORS names it. Reads are refused too: a page that cannot see an
// answer can still tell from its timing or status whether a subject exists.
func (s *Server) admitOrigin(w http.ResponseWriter, r *http.Request) bool {
	if !crossOrigin(r) {
		return true
	}
	if s.origins != nil && header(r, "Origin") != "" && s.origins.OriginAllowed(r) {
		preflight := r.Method == http.MethodOptions && header(r, "Access-Control-Request-Method") != ""
		if preflight || slices.Contains(s.origins.methods, r.Method) {
			s.origins.HandlerFunc(w, r)
			return !preflight
		}
	}
	s.refuse(w, r, auth.Caller{Address: hostOf(r.RemoteAddr)}, &refusal{foreignOrigin,
		"pages on other origins may not call this registry; --cors-origins and --cors-methods name the exceptions"})
	return false
}

func crossOrigin(r *http.Request) bool {
	switch header(r, "Sec-Fetch-Site") {
	case "same-origin", "none":
		return false
	case "": // not a browser, or one that does not say
		origin := header(r, "Origin")
		_, host, _ := strings.Cut(origin, "://")
		return origin != "" && !strings.EqualFold(host, r.Host)
	}
	followsLink := r.Method == http.MethodGet && header(r, "Sec-Fetch-Dest") == "document"
	return !followsLink
}

// knownHost accepts any IP address, since only a name can be rebound.
func (s *Server) knownHost(host string) bool {
	host = strings.TrimSuffix(hostOf(host), ".")
	if host == "127.0.0.1" || host == "" || strings.EqualFold(host, "localhost") {
		return true
	}
	for _, known := range s.config.Hosts {
		if strings.EqualFold(host, known) {
			return true
		}
	}
	// Browsers resolve these names to this machine themselves.
	if strings.HasSuffix(host, ".localhost") {
		return true
	}
	_, err := netip.ParseAddr(host)
	return err == nil
}
