package connect

import "path/filepath"

func (p *plan) pi() error {
	folder := p.folder("PI_CODING_AGENT_DIR", ".pi", "agent")
	if err := p.piPackage(folder); err != nil {
		return err
	}
	// By default Pi keeps a server's tools from the model, behind its scripting tool.
	if err := p.editJSON(filepath.Join(folder, "mcp.json"), func(doc *jsonFile) { p.server(doc, "exposure", "direct") }); err != nil {
		return err
	}
	p.note("Pi has no deny rules and no sandbox, so nothing stops it from reading what your account can. Keep Full Disk Access from its terminal, or run it on another machine or as another user.")
	p.note("A Pi without MCP, such as 0.74, uses the skill and the whogoes command instead.")
	return p.skill(folder)
}
