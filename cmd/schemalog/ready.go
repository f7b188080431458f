package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/schemalog/schemalog/registry/front"
)

// readyCommand is the health check of an image that has no shell and no curl.
type readyCommand struct {
	URL    string      `name:"url" default:"http://127.0.0.1:8081" help:"The replica to ask."`
	Trust  trustFlags  `embed:""`
	Output outputFlags `embed:""`
}

func (cmd *readyCommand) Run(ctx context.Context, c *console) error {
	health, err := cmd.ask(ctx)
	switch {
	case err != nil:
		return err
	case cmd.Output.JSON:
		err = c.printJSON(health)
	case health.Ready:
		c.printf("%s\n", c.paint(green, "ready"))
	default:
		c.printf("%s: %s\n", c.paint(red, "not ready"), safe(health.Cause))
	}
	if err == nil && !health.Ready {
		return errNo
	}
	return err
}

func (cmd *readyCommand) ask(ctx context.Context) (health front.Health, err error) {
	config, err := (&loginFlags{Trust: cmd.Trust}).tlsConfig()
	if err != nil {
		return health, err
	}
	base, err := url.Parse(cmd.URL)
	if err != nil || base.Host == "" {
		return health, errors.New("write --url as http://HOST:PORT or https://HOST:PORT")
	}
	base.User = nil
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base.JoinPath("readyz").String(), nil)
	if err != nil {
		return health, err
	}
	prober := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
	response, err := prober.Do(request)
	if err != nil {
		return front.Health{Cause: err.Error()}, nil
	}
	defer response.Body.Close()
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&health) != nil || !health.Ready && health.Cause == "" {
		return health, fmt.Errorf("%s answered %s, and not with its readiness", request.URL, response.Status)
	}
	return health, nil
}
