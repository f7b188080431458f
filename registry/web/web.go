// Package web serves the console under /ui/: pages rendered on the server,
// with no script. It calls a [node.Session] as the APIs do, and holds no rule of its own.
package web

import (
	"bytes"
	"embed"
	"html/template"
	"io/fs"
	"log/slog"
	"net/http"
	"path"
	"strconv"
	"sync"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/registry/node"
)

// Path is where the console begins.
const Path = "/ui/"

// A Route is one page or form.
type Route struct {
	Method, Path string
	handle       func(*visit) error
}

// Routes lists the pages and forms. A subject is named by the parameter "name".
func Routes() []Route {
	return []Route{
		{"GET", Path, (*visit).find},
		{"GET", Path + "cluster", (*visit).cluster},
		{"GET", Path + "subject", (*visit).schema},
		{"GET", Path + "subject/versions", (*visit).versions},
		{"GET", Path + "subject/diff", (*visit).diff},
		{"GET", Path + "subject/grid", (*visit).grid},
		{"GET", Path + "subject/references", (*visit).references},
		{"GET", Path + "subject/usage", (*visit).usage},
		{"GET", Path + "subject/timeline", (*visit).timeline},
		{"GET", Path + "subject/settings", (*visit).settings},
		{"GET", Path + "try", (*visit).startTrial},
		{"POST", Path + "try", (*visit).runTrial},
		{"POST", Path + "register", (*visit).register},
		{"GET", Path + "level", (*visit).askLevel},
		{"POST", Path + "level", (*visit).setLevel},
		{"GET", Path + "rollback", (*visit).askRollback},
		{"POST", Path + "rollback", (*visit).rollback},
		{"GET", Path + "release", (*visit).askRelease},
		{"POST", Path + "release", (*visit).release},
		{"GET", Path + "delete", (*visit).askDelete},
		{"POST", Path + "delete", (*visit).delete},
	}
}

//go:embed assets templates
var files embed.FS

var headers = map[string]string{
	"Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
	"X-Content-Type-Options":  "nosniff",
	"Referrer-Policy":         "same-origin",
	"Cache-Control":           "no-store",
}

// New returns the console of a node. It takes the caller from each request's context.
func New(n *node.Node, logger *slog.Logger) http.Handler {
	mux := http.NewServeMux()
	serve := func(handle func(*visit) error) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			v := &visit{w: w, r: r, session: n.As(auth.CallerFrom(r.Context())), logger: logger}
			if err := handle(v); err != nil {
				v.fail(registry.AsError(err))
			}
		}
	}
	for _, route := range Routes() {
		pattern := route.Method + " " + route.Path
		if route.Path == Path {
			pattern += "{$}"
		}
		mux.Handle(pattern, serve(route.handle))
	}
	mux.Handle("GET "+Path+"assets/{file}", http.StripPrefix(Path, http.FileServerFS(files)))
	mux.Handle(Path, serve(func(*visit) error { return registry.Errorf(http.StatusNotFound, "There is no such page.") }))
	// Origins that may call the API may still not submit these forms.
	protected := http.NewCrossOriginProtection().Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		protected.ServeHTTP(w, r)
	})
}

// pages are parsed on first use, so that no other command waits for them.
var pages = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(functions).ParseFS(files, "templates/shared/*.html"))
	names, _ := fs.Glob(files, "templates/*.html")
	all := map[string]*template.Template{}
	for _, name := range names {
		all[path.Base(name)] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return all
})

// A visit is one request for a page.
type visit struct {
	w       http.ResponseWriter
	r       *http.Request
	session *node.Session
	logger  *slog.Logger
}

// A frame is what every page shows around its own content.
type frame struct {
	Title string
	// Section is the main link to mark, and Notice what the last form did.
	Section, Notice string
	Caller          auth.Caller
}

// notices are fixed, so that a link cannot put words on a page.
var notices = map[string]string{
	"registered": "The schema is registered.",
	"level":      "The level is changed.",
	"rollback":   "The rollback is done. The withdrawn schemas are held.",
	"release":    "The hold is lifted.",
	"deleted":    "Deleted.",
}

func (v *visit) frame(section, title string) frame {
	return frame{Title: title, Section: section, Notice: notices[v.r.URL.Query().Get("done")], Caller: v.session.Caller()}
}

func (v *visit) param(name string) string { return v.r.FormValue(name) }

// version reads a version from a parameter, which may be absent.
func (v *visit) version(name string, absent int32) (int32, error) {
	if v.param(name) == "" {
		return absent, nil
	}
	return registry.ParseVersion(v.param(name))
}

// position reads where a page of a list begins; anything but a number is its start.
func (v *visit) position(name string) int64 {
	number, _ := strconv.ParseInt(v.param(name), 10, 64)
	return max(number, 0)
}

func render[T any](v *visit, status int, page string, data T) error {
	var body bytes.Buffer
	if err := pages()[page+".html"].ExecuteTemplate(&body, "layout", data); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	// A browser that has gone away has nothing left to be told.
	_, _ = body.WriteTo(v.w)
	return nil
}

func show[T any](v *visit, page string, data T) error { return render(v, http.StatusOK, page, data) }

func (v *visit) fail(refusal *registry.Error) {
	status := refusal.Code.Status()
	if status == http.StatusInternalServerError {
		v.logger.Error("a page failed", "path", v.r.URL.Path, "error", refusal)
	}
	if err := render(v, status, "error", struct {
		frame
		Refusal *registry.Error
	}{v.frame("", http.StatusText(status)), refusal}); err != nil {
		http.Error(v.w, refusal.Message, status)
	}
}

// done carries out a command, and sends the browser on so that a reload does not repeat it.
func (v *visit) done(command registry.Command, next func(registry.Reply) string) error {
	reply, err := v.session.Write(v.r.Context(), command)
	if err == nil {
		http.Redirect(v.w, v.r, next(reply), http.StatusSeeOther)
	}
	return err
}
