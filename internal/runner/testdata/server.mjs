// An MCP server that logs to the file named by its first argument. Its tool
// "history" shows whether it got its token, and "approve" allows what says "yes-please".
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const log = (line) => appendFileSync(process.argv[2], line + "\n");
const tools = process.argv.slice(3).map((name) => ({ name, description: name, inputSchema: { type: "object", properties: {} } }));

function call({ name, arguments: args }) {
  log(`${name} ${JSON.stringify(args)}`);
  if (name !== "approve") return `history for ${(process.env.WHOGOES_TURN_TOKEN ?? process.env.TEST_KEY ?? "nobody").toUpperCase()}`;
  const allow = JSON.stringify(args.input).includes("yes-please");
  return JSON.stringify(allow ? { behavior: "allow", updatedInput: args.input } : { behavior: "deny", message: "the owner said no" });
}

log("started");
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const result = {
    initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "test", version: "1" } }),
    "tools/list": () => ({ tools }),
    "tools/call": () => ({ content: [{ type: "text", text: call(params) }] }),
  }[method]?.();
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "unknown method" } }) }));
}
