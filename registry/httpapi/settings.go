package httpapi

import (
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

func (c *call) getConfig() error {
	config, err := c.session.Config(c.r.Context(), c.subject(), c.flag("defaultToGlobal"))
	if err != nil {
		return err
	}
	return sendJSON(c, config)
}

// updatedConfig spells the level as the request does, and echoes an empty text that was just set.
type updatedConfig struct {
	record.Config
	Level        record.Level `json:"compatibility,omitempty"`
	Alias        *string      `json:"alias,omitzero"`
	AliasForDeks *string      `json:"aliasForDeks,omitzero"`
	Group        *string      `json:"compatibilityGroup,omitzero"`
}

func (c *call) putConfig() error {
	patch, err := readBody[registry.ConfigPatch](c)
	if err != nil {
		return err
	}
	reply, err := c.write(registry.Command{SetConfig: &registry.SetConfig{Scope: c.subject(), Patch: *patch}})
	if err != nil {
		return err
	}
	echo := func(stored string, given registry.Patch[string]) *string {
		if stored == "" {
			return given.Value
		}
		return &stored
	}
	stored := *reply.Config
	body := updatedConfig{stored, stored.Level, echo(stored.Alias, patch.Alias), echo(stored.AliasForDeks, patch.AliasForDeks), echo(stored.Group, patch.Group)}
	body.Config.Level = ""
	return sendJSON(c, body)
}

func (c *call) deleteConfig() error {
	reply, err := c.write(registry.Command{DeleteConfig: &registry.DeleteConfig{Scope: c.subject()}})
	if err != nil {
		return err
	}
	return sendJSON(c, reply.Config)
}

type modeBody struct {
	Mode record.Mode `json:"mode,omitempty"`
}

func (c *call) getMode() error {
	mode, err := c.session.Mode(c.r.Context(), c.subject(), c.flag("defaultToGlobal"))
	if err != nil {
		return err
	}
	return sendJSON(c, modeBody{mode})
}

func (c *call) putMode() error {
	body, err := readBody[struct {
		Mode registry.Patch[string] `json:"mode,omitzero"`
	}](c)
	if err != nil {
		return err
	}
	if _, err := c.write(registry.Command{SetMode: &registry.SetMode{Scope: c.subject(), Mode: body.Mode, Force: c.flag("force")}}); err != nil {
		return err
	}
	return sendJSON(c, body)
}

func (c *call) deleteMode() error {
	reply, err := c.write(registry.Command{DeleteMode: &registry.DeleteMode{Scope: c.subject(), Recursive: c.flag("recursive")}})
	if err != nil {
		return err
	}
	return sendJSON(c, modeBody{reply.Mode})
}
