package runnertest

// Fake is a shell script that stands in for Claude Code where a test is not about
// the runtime. It reads the prompt, runs some commands, and gives a fixed reply.
func Fake(commands, reply string) string {
	return "#!/bin/sh\ncat >/dev/null\n" +
		"echo " + quote(`{"type":"system","subtype":"init","tools":[]}`) + "\n" + commands + "\n" +
		`printf '%s\n' ` + quote(encode(object{"type": "result", "subtype": "success", "structured_output": object{"reply": reply}})) + "\n"
}
