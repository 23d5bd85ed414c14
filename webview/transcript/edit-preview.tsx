import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { CallItem, EditRow, HunkReference } from "../../extension/core/transcript/items.ts";
import { postRequest, useUpdate } from "../host.ts";
import { highlight } from "../markdown/highlight.ts";
import { ScrollBox } from "./lines.tsx";

/** Where a line of code may wrap, besides at spaces. Neither character occurs in the HTML tags of highlighting. */
const BREAKS = /(?=\.\D)|(?<=\()/g;
/** The most lines that are shown of those that a hunk will replace. The finished diff shows the rest. */
const MAX_REPLACED = 40;

/** Shows an edit as the model writes it and, once it has been made, as its diff. */
export function EditPreview({ call: { edit = [], file = "", state } }: { call: CallItem }) {
  if (edit.length === 0) return null;
  const isFinished = state === "done" || state === "failed";
  const draw = ({ kind, text, hunk }: EditRow) => {
    if (hunk) return <HunkLabel key={hunk.header} text={text} hunk={hunk} isFinished={isFinished} />;
    if (kind === "label") return <div class="hunk">{text}</div>;
    return <CodeLine as={kind === "added" ? "ins" : "del"} text={text} path={file} />;
  };
  return <ScrollBox fromEnd={state === "sampling"}>{edit.map(draw)}</ScrollBox>;
}

/** Shows where a hunk goes, and what it replaces. The model does not repeat those lines, so the host looks them up. */
function HunkLabel({ text, hunk, isFinished }: { text: string; hunk: HunkReference; isFinished: boolean }) {
  const { path, crc, header } = hunk;
  const [replaced, setReplaced] = useState<readonly string[]>([]);
  useLayoutEffect(() => {
    // Once the call has finished, the file may differ from the one that the hunk refers to.
    if (!isFinished) postRequest({ type: "replaced", hunk });
  }, [path, crc, header]);
  useUpdate("replaced", ({ hunk: answered, lines }) => {
    if (answered.path === path && answered.header === header && lines.length > 0) setReplaced(lines);
  });

  return (
    <>
      <div class="hunk">{text}</div>
      {replaced.slice(0, MAX_REPLACED).map((line) => (
        <CodeLine as="del" text={line} path={path} />
      ))}
      {replaced.length > MAX_REPLACED && <del>…</del>}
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
