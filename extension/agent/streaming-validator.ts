import type { ReplyEvent } from "../models/model.ts";
import { withSuggestedName } from "../tools/files/similar-paths.ts";
import type { Tool, ToolContext, ToolResult } from "../tools/tool.ts";
import { toolNamed } from "./arguments.ts";

/** Watches a reply's first call as it is sampled, and stops the reply once that is bound to fail. */
export class StreamingValidator {
  readonly #tools: readonly Tool[];
  readonly #context: ToolContext;
  readonly #doomed = new AbortController();
  #call: { tool: Tool; soFar: Record<string, string> } | undefined;
  #isFirst = true;
  #looking = Promise.resolve();
  #verdict: ToolResult | undefined;

  constructor(tools: readonly Tool[], context: ToolContext) {
    this.#tools = tools;
    this.#context = context;
  }

  get signal(): AbortSignal {
    return this.#doomed.signal;
  }

  see(event: ReplyEvent): void {
    if (event.type === "call") {
      const tool = toolNamed(event.name, this.#tools);
      // An earlier call may be what makes a later one good, and a stop would throw it away.
      this.#call = tool && this.#isFirst ? { tool, soFar: {} } : undefined;
      this.#isFirst = false;
    } else if (event.type === "restart") {
      this.#call = undefined;
      this.#isFirst = true;
    } else if (event.type === "argument" && this.#call) {
      const { tool, soFar } = this.#call;
      // Once an argument begins, those before it are complete.
      const isDue = !(event.name in soFar) || event.text.includes("\n");
      soFar[event.name] = (soFar[event.name] ?? "") + event.text;
      if (isDue) this.#looking = this.#looking.then(() => this.#look(tool, soFar));
    }
  }

  /** Why the reply was stopped, if it was. */
  async verdict(): Promise<ToolResult | undefined> {
    this.#call = undefined;
    await this.#looking;
    return this.#verdict;
  }

  async #look(tool: Tool, soFar: Record<string, string>): Promise<void> {
    if (this.#verdict || this.#call?.soFar !== soFar) return;
    // An error here shows again when the call runs.
    const verdict = await tool.checkPartial?.(soFar, this.#context).catch(() => undefined);
    if (!verdict) return;
    this.#verdict = await withSuggestedName(verdict, soFar.path, this.#context);
    this.#doomed.abort();
  }
}
