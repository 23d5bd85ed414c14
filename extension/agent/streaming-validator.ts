import type { ReplyEvent } from "../models/model.ts";
import { withPathSuggestion } from "../tools/files/similar-paths.ts";
import type { Tool, ToolContext, ToolResult } from "../tools/tool.ts";
import { lookUpTool } from "./arguments.ts";

/** Checks a reply's first call while it streams, and aborts `signal` as soon as the call is certain to fail. */
export class StreamingValidator {
  readonly #tools: readonly Tool[];
  readonly #context: ToolContext;
  readonly #abort = new AbortController();
  #call: { tool: Tool; soFar: Record<string, string> } | undefined;
  #isFirst = true;
  #checks = Promise.resolve();
  #failure: ToolResult | undefined;

  constructor(tools: readonly Tool[], context: ToolContext) {
    this.#tools = tools;
    this.#context = context;
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  onEvent(event: ReplyEvent): void {
    if (event.type === "call") {
      const tool = lookUpTool(event.name, this.#tools);
      // Later calls are not checked: they may depend on an earlier one, which stopping the reply would discard.
      this.#call = tool && this.#isFirst ? { tool, soFar: {} } : undefined;
      this.#isFirst = false;
    } else if (event.type === "restart") {
      this.#call = undefined;
      this.#isFirst = true;
    } else if (event.type === "argument" && this.#call) {
      const { tool, soFar } = this.#call;
      // Once an argument begins, those before it are complete.
      const shouldCheck = !(event.name in soFar) || event.text.includes("\n");
      soFar[event.name] = (soFar[event.name] ?? "") + event.text;
      if (shouldCheck) this.#checks = this.#checks.then(() => this.#check(tool, soFar));
    }
  }

  /** Waits for the pending checks, and returns the failure for which the reply was stopped, if any. */
  async failure(): Promise<ToolResult | undefined> {
    this.#call = undefined;
    await this.#checks;
    return this.#failure;
  }

  async #check(tool: Tool, soFar: Record<string, string>): Promise<void> {
    if (this.#failure || this.#call?.soFar !== soFar) return;
    // An error can be ignored here, because it will be thrown again when the call runs.
    const failure = await tool.validatePartial?.(soFar, this.#context).catch(() => undefined);
    if (!failure) return;
    this.#failure = await withPathSuggestion(failure, soFar.path, this.#context);
    this.#abort.abort();
  }
}
