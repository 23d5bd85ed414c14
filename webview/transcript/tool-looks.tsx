// How each tool's call is summed up. A call that is still being sampled has only some of its arguments.
import type { ComponentChildren } from "preact";
import type { Call } from "../../extension/editor/chat/protocol.ts";
import { ask } from "../host.ts";
import { Lines } from "./lines.tsx";

interface Look {
  readonly icon: string;
  readonly verb: string;
  readonly subject?: ComponentChildren;
  readonly detail?: ComponentChildren;
  /** Shown in place of a successful result. */
  readonly body?: ComponentChildren;
  readonly unfolded?: boolean;
}

const HUNK_HEADER = /^@(\d+)(?::[a-z]{2})?(?:(\+)|-(\d+)(?::[a-z]{2})?)?$/;

export function lookOf(call: Call): Look {
  const { path = "", query, content = "" } = call.arguments;
  const growing = call.state === "sampling";
  switch (call.name) {
    case "read":
      return { icon: "file", verb: "Read", subject: <FileLink path={path} {...rangeShown(call.result)} /> };
    case "more":
      return { icon: "file", verb: "Read on" };
    case "list":
      return { icon: "folder", verb: "List", subject: <FileLink path={path || "."} /> };
    case "search":
      return { icon: "search", verb: "Search", subject: <code>{query}</code> };
    case "write": {
      const body = <Lines text={content} growing={growing} draw={added} />;
      return { icon: "new-file", verb: "Write", subject: <FileLink path={path} />, body, unfolded: true };
    }
    case "edit":
      return {
        icon: "edit",
        verb: "Edit",
        subject: <FileLink path={path} />,
        body: <Changes call={call} />,
        unfolded: true,
      };
    default:
      return { icon: "tools", verb: call.name, subject: Object.values(call.arguments)[0]?.slice(0, 200) };
  }
}

function Changes({ call }: { call: Call }) {
  const { changes = "", old = "", new: replacement = "" } = call.arguments;
  const growing = call.state === "sampling";
  return (
    <>
      <Lines text={changes} growing={growing} draw={hunkLine} />
      <Lines text={old} growing={growing} draw={(line) => <del>{line}</del>} />
      <Lines text={replacement} growing={growing} draw={added} />
    </>
  );
}

function added(line: string) {
  return <ins>{line}</ins>;
}

function hunkLine(line: string) {
  const [, first, insertion, last] = HUNK_HEADER.exec(line) ?? [];
  if (!first) return added(line);
  const place = insertion ? `After line ${first}` : last ? `Lines ${first}–${last}` : `Line ${first}`;
  return <div class="hunk">{first === "0" ? "At the top" : place}</div>;
}

function rangeShown(result: string): { line?: number; lastLine?: number } {
  const numbers = Array.from(result.matchAll(/^\d+(?=[: ])/gm), Number);
  return { line: numbers[0], lastLine: numbers.at(-1) };
}

function FileLink({ path, line, lastLine }: { path: string; line?: number; lastLine?: number }) {
  if (!path) return null;
  return (
    <button class="link" title={path} onClick={() => ask({ type: "open", path, line, lastLine })}>
      {path}
      {line && `:${line}${lastLine && lastLine > line ? `–${lastLine}` : ""}`}
    </button>
  );
}
