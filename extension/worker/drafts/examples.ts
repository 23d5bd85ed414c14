import type { Dialect, TextPart } from "../../dialects/dialect.ts";
import type { ToolSchema } from "../../dialects/messages.ts";
import { renderReply } from "../../dialects/render.ts";

/** Stands for a value, and is never drafted. */
export const BLANK = "x";
const OPENINGS: Partial<Record<string, string>> = { changes: "@1" };

/** A reply for each way in which a tool is usually called, so that its markup can be drafted the first time. */
export function exampleReplies(dialect: Dialect, tools: readonly ToolSchema[]): TextPart[][] {
  return tools.flatMap(({ name, parameters: { properties, required = [] } }) =>
    [Object.keys(properties), required].map((names) => {
      const values = names.map(
        (parameter) =>
          [
            parameter,
            properties[parameter]?.type === "string" ? (OPENINGS[parameter] ?? "") + BLANK : 1,
          ] as const,
      );
      const call = { id: "", name, arguments: Object.fromEntries(values) };
      const calls = names === required ? [call] : [call, call];
      return renderReply(
        dialect,
        { role: "assistant", reasoning: "", text: "", calls, ending: "complete" },
        false,
      );
    }),
  );
}
