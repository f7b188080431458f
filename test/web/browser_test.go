//go:build integration

// Package web_test drives the console in Chromium.
package web_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/schemalog/schemalog/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A browser is one tab. Its test fails on any console error, script or dialog that it did not take.
type browser struct {
	t   *testing.T
	ctx context.Context
	url string

	mu     sync.Mutex
	faults []string
}

func openBrowser(t *testing.T, url string, options ...chromedp.ExecAllocatorOption) *browser {
	program, err := exec.LookPath("chromium")
	harness.Must(t, err)
	options = append(append(chromedp.DefaultExecAllocatorOptions[:], options...), chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(harness.Patience), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopWaiting := context.WithTimeout(context.Background(), 3*harness.Patience)
	ctx, stopProgram := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := &browser{t: t, ctx: ctx, url: url}
	t.Cleanup(func() {
		closeTab()
		stopProgram()
		stopWaiting()
		if faults := b.takeFaults(); len(faults) > 0 {
			t.Errorf("the browser reported: %q", faults)
		}
	})
	harness.Must(t, chromedp.Listen(ctx, b.note))
	run(b, chromedp.EmulateViewport(1280, 800))
	return b
}

func (b *browser) note(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" || e.Entry.Level == "warning" {
			b.faults = append(b.faults, e.Entry.Text+" "+e.Entry.URL)
		}
	case *runtime.EventConsoleAPICalled, *runtime.EventExceptionThrown, *page.EventJavascriptDialogOpening:
		b.faults = append(b.faults, fmt.Sprintf("a script ran: %T", e))
	}
}

func (b *browser) takeFaults() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	faults := b.faults
	b.faults = nil
	return faults
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, action)
	harness.Must(b.t, err)
	return result
}

func (b *browser) visit(path string) {
	b.t.Helper()
	run(b, chromedp.Navigate(b.url+path))
}

// navigate does something that loads a page, and returns the page's status.
func (b *browser) navigate(action chromedp.Action[chromedp.Void]) int64 {
	b.t.Helper()
	response, err := chromedp.RunResponse(b.ctx, action)
	harness.Must(b.t, err)
	return response.Status
}

// press focuses the first link or button that has a text, and presses Enter: everything works by keyboard.
func (b *browser) press(text string) int64 {
	b.t.Helper()
	found := run(b, chromedp.Evaluate[bool](fmt.Sprintf(`(() => {
		const target = [...document.querySelectorAll("main a, main button, header a")].find(e => e.textContent.trim().startsWith(%q));
		target?.focus();
		return !!target && document.activeElement === target;
	})()`, text)))
	if !found {
		b.t.Fatalf("nothing to press says %q in:\n%s", text, b.text())
	}
	return b.navigate(chromedp.KeyEvent("\r"))
}

func (b *browser) fill(field, value string) {
	b.t.Helper()
	run(b, chromedp.Evaluate[string](fmt.Sprintf(`document.querySelector("[name=%s]:not([type=hidden])").value = %q`, field, value)))
}

func (b *browser) text() string {
	return run(b, chromedp.Evaluate[string](`document.body.innerText.replace(/\s+/g, " ")`))
}

// expect checks that the page shows each text, or does not if the text begins with "!".
func (b *browser) expect(texts ...string) {
	b.t.Helper()
	shown := b.text()
	for _, text := range texts {
		if text, hidden := strings.CutPrefix(text, "!"); strings.Contains(shown, text) == hidden {
			b.t.Fatalf("showing %q should be %v in:\n%s", text, !hidden, shown)
		}
	}
}
