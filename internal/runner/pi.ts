// Gives one turn of Pi its MCP servers, and keeps its tools inside one folder.
// Pi has no sandbox, so below the level full it gets no shell either.
import { lstatSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { createMcpExtension, type ExtensionAPI, type McpServerConfig } from "@earendil-works/pi-coding-agent";

interface Turn {
  confined: boolean;
  /** A real path. */
  folder: string;
  /** The built-in tools that may run. Each takes a `path`. */
  tools: string[];
  /** Names that may not be written to, at any depth. */
  readOnly: string[];
  servers: Record<string, McpServerConfig>;
}

export default async function (pi: ExtensionAPI): Promise<void> {
  const source = join(dirname(fileURLToPath(import.meta.url)), "turn.json");
  const turn = JSON.parse(readFileSync(source, "utf8")) as Turn;
  const servers = Object.entries(turn.servers).map(([name, config]) => ({ name, config, source }));

  if (turn.confined) {
    pi.on("tool_call", ({ toolName, input }) => {
      try {
        if (!toolName.startsWith("mcp__")) confine(turn, toolName, input as { path?: unknown });
        return undefined;
      } catch (error) {
        return { block: true, reason: error instanceof Error ? error.message : "refused" };
      }
    });
    // Pi's own copy of this extension would start all of the user's servers.
    // By default it goes on without a server that takes 10 seconds to start.
    await createMcpExtension({ loadConfig: () => ({ servers, errors: [] }), startupWaitMs: 60_000 })(pi);
  } else {
    for (const { name, config } of servers) pi.registerMcpServer(name, config);
  }
  pi.registerFlag("whogoes-turn", { type: "boolean", description: "Refuse to start without this extension" });
}

/** Throws unless the call is allowed, and makes it use the very path that was checked. */
function confine(turn: Turn, tool: string, input: { path?: unknown }): void {
  if (!turn.tools.includes(tool)) throw new Error("This tool is not allowed in this chat.");
  const given = input.path ?? ".";
  if (typeof given !== "string") throw new Error("The path must be a string.");
  const written = resolve(turn.folder, given.replace(/^~(?=$|\/)/, homedir));
  const path = realPath(written);
  const inside = relative(turn.folder, path);
  if (isAbsolute(inside) || inside.split(sep)[0] === "..") throw new Error("That is outside this chat's folder.");

  if (tool === "write" || tool === "edit") {
    const names = [inside, relative(turn.folder, written)].flatMap((p) => p.toLowerCase().split(sep));
    if (names.some((name) => turn.readOnly.includes(name))) throw new Error("Tools' settings cannot be changed from this chat.");
  }
  // For a missing file Pi tries other spellings, and one of them could be a link.
  if (tool !== "write" && !exists(path)) throw new Error("There is no such file.");
  input.path = path;
}

/** Follows the links in as much of a path as exists. A link to nowhere throws. */
function realPath(path: string): string {
  if (!exists(path)) return join(realPath(dirname(path)), basename(path));
  try {
    return realpathSync.native(path);
  } catch {
    throw new Error("That is outside this chat's folder.");
  }
}

function exists(path: string): boolean {
  try {
    lstatSync(path);
    return true;
  } catch {
    return false;
  }
}
