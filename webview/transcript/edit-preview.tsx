import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Call, HunkPlace } from "../../extension/core/transcript/items.ts";
import type { Header } from "../../extension/edits/headers.ts";
import { isAgain, readCopy, readHeader } from "../../extension/edits/headers.ts";
import { ask, onUpdate } from "../host.ts";
import { highlight } from "../markdown/highlight.ts";
import { Lines } from "./lines.tsx";

const UNFINISHED_HEADER = /(?<=^|\n)@[\d:a-z+-]*$/;
const DIFF_HEADER = /^@@ -\S+ \+(\d+)/;
/** Where a line of code may wrap, besides at spaces. The markup of highlighting has neither character. */
const BREAKS = /(?=\.\D)|(?<=\()/g;
/** Of the lines that a hunk is about to replace. The finished diff has the rest. */
const MOST_REPLACED = 40;

/** An edit as the model writes it and, once it has been made, as its diff. */
export function Changes({ call }: { call: Call }) {
  const { path = "", crc, changes = "", old = "", new: replacement, content = "" } = call.arguments;
  if (call.diff) return <Diff diff={call.diff} path={path} />;
  const growing = call.state === "sampling";
  // Later the file is no longer the one that the call meant.
  const isDue = ["sampling", "pending", "running"].includes(call.state);
  const added = (line: string) => <CodeLine as="ins" text={line} path={path} />;
  const written = (line: string) => {
    const [header, copy] = [readHeader(line), readCopy(line)];
    if (header)
      return (
        <WrittenHunk key={line} path={path} crc={crc} header={line} place={placeOf(header)} isDue={isDue} />
      );
    if (copy?.anchors) {
      const lines = placeOf({ ...copy.anchors, inserts: false }).toLowerCase();
      return <div class="hunk">{`A copy of ${lines}${copy.path ? ` of ${copy.path}` : ""}`}</div>;
    }
    return isAgain(line) ? <HeldEdit /> : added(line);
  };
  if (isAgain(old || content)) return <HeldEdit />;
  return (
    <>
      <Lines text={changes} growing={growing} withheld={UNFINISHED_HEADER} draw={written} />
      <Lines text={old} growing={growing} draw={(line) => <CodeLine as="del" text={line} path={path} />} />
      <Lines text={replacement ?? content} growing={growing} draw={added} />
    </>
  );
}

function HeldEdit() {
  return <div class="hunk">The edit that was held</div>;
}

function placeOf({ start, end, inserts }: Pick<Header, "start" | "end" | "inserts">): string {
  if (inserts) return end === 0 ? "At the top" : `After line ${end}`;
  return end - start > 1 ? `Lines ${start + 1}–${end}` : `Line ${end}`;
}

/** The panel is narrow, so the indentation that all lines share is left out. */
function Diff({ diff, path }: { diff: string; path: string }) {
  const indents = [...diff.matchAll(/^[+-]([ \t]*)\S/gm)].map(([, indent = ""]) => indent.length);
  const margin = 1 + Math.min(...indents);
  const draw = (line: string) => {
    if (/^[+-]/.test(line))
      return <CodeLine as={line.startsWith("+") ? "ins" : "del"} text={line.slice(margin)} path={path} />;
    const [, first] = DIFF_HEADER.exec(line) ?? [];
    return <div class="hunk">{first ? `Line ${Math.max(1, Number(first))}` : line}</div>;
  };
  return <Lines text={diff} draw={draw} />;
}

/** Where a hunk goes, and what it replaces. The model does not repeat those lines, so the host looks them up. */
function WrittenHunk({ path, crc, header, place, isDue }: HunkPlace & { place: string; isDue: boolean }) {
  const [replaced, setReplaced] = useState<readonly string[]>([]);
  useLayoutEffect(() => {
    if (isDue) ask({ type: "replaced", hunk: { path, crc, header } });
    return onUpdate((update) => {
      if (
        update.type === "replaced" &&
        update.hunk.path === path &&
        update.hunk.header === header &&
        update.lines.length > 0
      )
        setReplaced(update.lines);
    });
  }, [path, crc, header]);

  return (
    <>
      <div class="hunk">{place}</div>
      {replaced.slice(0, MOST_REPLACED).map((line) => (
        <CodeLine as="del" text={line} path={path} />
      ))}
      {replaced.length > MOST_REPLACED && <del>…</del>}
    </>
  );
}

function CodeLine({ as: Tag, text, path }: { as: "ins" | "del"; text: string; path: string }) {
  const __html = useMemo(
    () => highlight(text, path.slice(path.lastIndexOf(".") + 1)).replace(BREAKS, "<wbr>"),
    [text, path],
  );
  return <Tag dangerouslySetInnerHTML={{ __html }} />;
}
