// The client of `whogoes terminal`, whose protocol is in docs/bridge.md.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

export interface Message {
  event: "message";
  prompt: string;
  message: { id: string };
  files?: { path?: string }[];
}

export type BridgeEvent =
  | Message
  | { event: "registered" | "renamed" | "changed"; terminal: { name: string; on: boolean; main: boolean } }
  | { event: "interrupt" }
  | { event: "offline"; error: string };

interface Answer {
  id?: number;
  ok: boolean;
  result?: unknown;
  error?: string;
  request?: { url: string };
}

/** A longer call is refused without its id, so its answer could not be matched. */
const maxLine = 512 * 1024;

/** `whogoes connect` records where the program is. After `pi install`, it is on PATH. */
function program(): { command: string; env?: Record<string, string> } {
  const file = new URL("program.json", import.meta.url);
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : { command: "whogoes" };
}

export class Bridge {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #closed: Promise<void>;
  readonly #waiting = new Map<number | undefined, (answer: Answer) => void>();
  #listener: ((event: BridgeEvent) => void) | undefined;
  #lastId = 0;
  #ended: string | undefined;

  constructor(folder: string, listener: (event: BridgeEvent) => void) {
    const { command, env } = program();
    this.#listener = listener;
    this.#child = spawn(command, ["terminal", "--folder", folder], { env: { ...process.env, ...env } });
    let partial = "";
    let complaint = "";
    // Not readline, which also ends a line at U+2028.
    this.#child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
      const lines = (partial + chunk).split("\n");
      partial = lines.pop() ?? "";
      for (const line of lines) this.#receive(line);
    });
    this.#child.stderr.setEncoding("utf8").on("data", (chunk: string) => (complaint = chunk.trim()));
    this.#child.stdin.on("error", (error) => (complaint ||= error.message));
    this.#child.on("error", (error) => (complaint = `${error.message}; install whogoes, and run \`whogoes connect pi --terminal\``));
    this.#closed = new Promise((resolve) => {
      this.#child.on("close", () => {
        this.#ended = `whogoes has stopped (${complaint || "it gave no reason"}). /reload starts it again.`;
        for (const settle of this.#waiting.values()) settle({ ok: false, error: `The outcome is unknown: ${this.#ended}` });
        this.#listener?.({ event: "offline", error: this.#ended });
        resolve();
      });
    });
  }

  #receive(line: string): void {
    let parsed: BridgeEvent | Answer;
    try {
      parsed = JSON.parse(line);
    } catch {
      return; // A program that cannot start prints its error over several lines, and then ends.
    }
    if ("event" in parsed) {
      this.#listener?.(parsed);
    } else {
      this.#waiting.get(parsed.id)?.(parsed);
      this.#waiting.delete(parsed.id);
    }
  }

  /** Makes a call, and throws unless it was done. */
  async call(name: string, fields: object): Promise<unknown> {
    const id = ++this.#lastId;
    const line = `${JSON.stringify({ ...fields, id, call: name })}\n`;
    if (this.#ended) throw new Error(this.#ended);
    if (Buffer.byteLength(line) > maxLine) throw new Error("That is over 512 KiB; send a long text as a file.");
    const answer = await new Promise<Answer>((resolve) => {
      this.#waiting.set(id, resolve);
      this.#child.stdin.write(line);
    });
    if (!answer.ok) throw new Error([answer.error, answer.request?.url].filter(Boolean).join("\n"));
    return answer.result;
  }

  /** Returns once the terminal's name is free for the next session. */
  async close(): Promise<void> {
    this.#listener = undefined;
    this.#child.stdin.end();
    const impatience = setTimeout(() => this.#child.kill("SIGKILL"), 15_000);
    await this.#closed;
    clearTimeout(impatience);
  }
}
