// How each tool's call is summed up. A call that is still being sampled has only some of its arguments.
import type { ComponentChildren } from "preact";
import type { Call } from "../../extension/editor/chat/protocol.ts";
import { LineCounts } from "../changed-files.tsx";
import { count } from "../format.ts";
import { FileLink } from "./file-link.tsx";
import { Hits, hitsIn } from "./hits.tsx";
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
  const { path = "", query, to = "" } = call.arguments;
  switch (call.name) {
    case "read":
    case "more": {
      const lines = hitsIn(call.result);
      const [line, lastLine] = [lines[0]?.line, lines.at(-1)?.line];
      const subject = <FileLink path={path} line={line} lastLine={lastLine} />;
      return {
        icon: "file",
        verb: path ? "Read" : "Read on",
        subject,
        detail: line && `lines ${line}–${lastLine}`,
      };
    }
    case "list":
      return { icon: "folder", verb: "List", subject: <FileLink path={path || "."} /> };
    case "search": {
      const hits = hitsIn(call.result);
      const detail = call.state === "done" && count(hits.length, "line");
      return {
        icon: "search",
        verb: "Search",
        subject: <code>{query}</code>,
        detail,
        body: hits.length > 0 && <Hits hits={hits} />,
      };
    }
    case "write":
      return { icon: "new-file", verb: "Write", ...changeOf(call) };
    case "edit":
      return { icon: "edit", verb: "Edit", ...changeOf(call) };
    case "move":
      return {
        icon: "arrow-right",
        verb: "Move",
        subject: (
          <>
            {path} to <FileLink path={to} />
          </>
        ),
      };
    case "delete":
      return { icon: "trash", verb: "Delete", subject: path };
    default:
      return { icon: "tools", verb: call.name, subject: Object.values(call.arguments)[0]?.slice(0, 200) };
  }
}

function changeOf(call: Call): Partial<Look> {
  const [, added, removed] = /^.* \(\+(\d+) -(\d+)\)/.exec(call.result) ?? [];
  return {
    subject: <FileLink path={call.arguments.path ?? ""} line={hitsIn(call.result)[0]?.line} />,
    detail: <LineCounts added={Number(added)} removed={Number(removed)} />,
    body: <Changes call={call} />,
    unfolded: true,
  };
}

function Changes({ call }: { call: Call }) {
  const { changes = "", old = "", new: replacement, content = "" } = call.arguments;
  const growing = call.state === "sampling";
  return (
    <>
      <Lines text={changes} growing={growing} draw={hunkLine} />
      <Lines text={old} growing={growing} draw={(line) => <del>{line}</del>} />
      <Lines text={replacement ?? content} growing={growing} draw={addedLine} />
    </>
  );
}

function addedLine(line: string) {
  return <ins>{line}</ins>;
}

function hunkLine(line: string) {
  const [, first, insertion, last] = HUNK_HEADER.exec(line) ?? [];
  if (!first) return addedLine(line);
  const place = insertion ? `After line ${first}` : last ? `Lines ${first}–${last}` : `Line ${first}`;
  return <div class="hunk">{first === "0" ? "At the top" : place}</div>;
}
