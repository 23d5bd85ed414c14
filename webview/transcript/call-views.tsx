// How each tool's call is summed up. A call that is still being sampled has only some of its arguments.
import type { ComponentChildren } from "preact";
import type { Call } from "../../extension/core/transcript/items.ts";
import { LineCounts } from "../changed-files.tsx";
import { count } from "../format.ts";
import { Changes } from "./edit-preview.tsx";
import { FileLink } from "./file-link.tsx";
import { Hits, hitsIn } from "./matches.tsx";
import { Lines } from "./lines.tsx";

interface Look {
  readonly icon: string;
  readonly verb: string;
  readonly subject?: ComponentChildren;
  readonly detail?: ComponentChildren;
  /** Shown in place of the result. */
  readonly body?: ComponentChildren;
  readonly unfolded?: boolean;
}

/** A command that is longer than this may not fit in its card's heading. */
const SHORT_COMMAND = /^.{0,16}$/;
const COMMAND_STATUS = /^\[(exit \d+|killed|job \d+ (?:still running|stopped|timed out))/gm;
/** The heading says this already. */
const LAST_EXIT = /(?:^|\n)\[exit \d+\]$/;
const SEEN_BEFORE = /^\[lines (\d+)-(\d+) are as you last saw/;

const LOOKS = new Map<string, (call: Call) => Look>([
  ["read", (call) => ({ icon: "file", verb: "Read", ...reading(call) })],
  ["more", (call) => ({ icon: "file", verb: "Read on", ...reading(call) })],
  ["outline", (call) => ({ icon: "list-tree", verb: "Outline", subject: fileOf(call) })],
  ["list", (call) => ({ icon: "folder", verb: "List", subject: fileOf(call) })],
  ["find", (call) => ({ icon: "search", verb: "Find", subject: <code>{call.arguments.glob}</code> })],
  ["diagnostics", (call) => ({ icon: "checklist", verb: "Problems", subject: fileOf(call) })],
  ["search", (call) => ({ icon: "search", verb: "Search", ...finding(call) })],
  ["definition", (call) => ({ icon: "symbol-method", verb: "Definition", ...finding(call) })],
  ["references", (call) => ({ icon: "references", verb: "References", ...finding(call) })],
  ["edit", (call) => ({ icon: "edit", verb: "Edit", ...changing(call) })],
  ["write", (call) => ({ icon: "new-file", verb: "Write", ...changing(call) })],
  ["move", (call) => ({ icon: "arrow-right", verb: "Move", subject: renaming(call.arguments.path, call) })],
  [
    "rename",
    (call) => ({ icon: "replace-all", verb: "Rename", subject: renaming(call.arguments.symbol, call) }),
  ],
  ["delete", (call) => ({ icon: "trash", verb: "Delete", subject: call.arguments.path })],
  ["bash", (call) => ({ icon: "terminal", verb: "Run", ...running(call) })],
  ["bash_status", (call) => ({ icon: "terminal", verb: "Wait for", ...running(call) })],
  ["bash_stop", (call) => ({ icon: "debug-stop", verb: "End", ...running(call) })],
  ["google_search", (call) => ({ icon: "globe", verb: "Search the web", subject: call.arguments.query })],
  ["visit_page", (call) => ({ icon: "globe", verb: "Visit", subject: call.arguments.url })],
]);

export function lookOf(call: Call): Look {
  return LOOKS.get(call.name)?.(call) ?? { icon: "tools", verb: call.name };
}

function fileOf({ arguments: { path = "" } }: Call, line?: number, lastLine?: number) {
  return path.startsWith("output:") ? path : <FileLink path={path} line={line} lastLine={lastLine} />;
}

function reading(call: Call): Partial<Look> {
  const lines = hitsIn(call.state === "done" ? call.result : "").map(({ line }) => line);
  // An outline of the rest may come with the lines.
  const read = [lines[0], lines.findLast((line, index) => line - index === lines[0])];
  const [first, last] = SEEN_BEFORE.exec(call.result)?.slice(1).map(Number) ?? read;
  return {
    subject: fileOf(call, first, last),
    detail: first && (first === last ? `line ${first}` : `lines ${first}–${last}`),
  };
}

function finding({ arguments: { query, symbol }, result, state }: Call): Partial<Look> {
  const subject = <code>{query ?? symbol}</code>;
  if (state !== "done") return { subject };
  const hits = hitsIn(result);
  return {
    subject,
    detail: count(hits.length, "result"),
    body: hits.length > 0 ? <Hits hits={hits} /> : undefined,
  };
}

function changing(call: Call): Partial<Look> {
  const [, added, removed] = /^.* \(\+(\d+) -(\d+)\)/.exec(call.result) ?? [];
  return {
    subject: fileOf(call, hitsIn(call.result)[0]?.line),
    detail: <LineCounts added={Number(added)} removed={Number(removed)} />,
    body: (
      <>
        <Changes call={call} />
        {call.state === "failed" && <Lines text={call.result} wrap />}
      </>
    ),
    unfolded: true,
  };
}

function renaming(from: string | undefined, { arguments: { to } }: Call): string {
  return [from, to].filter(Boolean).join(" → ");
}

function running({ arguments: { command = "", job = "" }, result, state, question }: Call): Partial<Look> {
  const isShort = SHORT_COMMAND.test(command);
  const isOver = state === "done" || state === "failed";
  const status = isOver ? [...result.matchAll(COMMAND_STATUS)].at(-1)?.[1] : undefined;
  return {
    subject: job ? `job ${job}` : <code class={isShort ? "" : "if-folded"}>{command.slice(0, 200)}</code>,
    detail: status?.replace(/^job \d+ /, ""),
    body: (
      <>
        {!question && !isShort && (
          <Lines
            text={`$ ${command}`}
            growing={state === "sampling"}
            wrap
            draw={(line) => <div class="command">{line}</div>}
          />
        )}
        <Lines text={result.replace(LAST_EXIT, "")} growing={!isOver} fromEnd wrap />
      </>
    ),
    unfolded: true,
  };
}
