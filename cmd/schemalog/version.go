package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// version may be set with -ldflags "-X main.version=…" by a build outside a checkout.
var version string

type buildVersion struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func currentVersion() buildVersion {
	v := buildVersion{Version: "devel", Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		if info.Main.Version != "" && info.Main.Version != "(devel)" {
			v.Version = info.Main.Version
		}
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				v.Commit = setting.Value
			}
		}
	}
	if version != "" {
		v.Version = version
	}
	return v
}

func (v buildVersion) String() string {
	return fmt.Sprintf("schemalog %s (%s, %s)", v.Version, v.Go, v.Platform)
}

type versionCommand struct {
	Output outputFlags `embed:""`
}

func (cmd *versionCommand) Run(c *console) error {
	if cmd.Output.JSON {
		return c.printJSON(currentVersion())
	}
	c.printf("%s\n", currentVersion())
	return nil
}
