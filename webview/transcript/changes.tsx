import type { Call } from "../../extension/editor/chat/protocol.ts";
import { Lines } from "./lines.tsx";

const WRITTEN_HEADER = /^@(\d+)(?::[a-z]{2})?(?:(\+)|-(\d+)(?::[a-z]{2})?)?$/;
const DIFF_HEADER = /^@@ -\S+ \+(\d+)/;

/** An edit as the model writes it and, once it has been made, as its diff. */
export function Changes({ call }: { call: Call }) {
  if (call.diff) return <Lines text={call.diff} draw={diffLine} />;
  const { changes = "", old = "", new: replacement, content = "" } = call.arguments;
  const growing = call.state === "sampling";
  return (
    <>
      <Lines text={changes} growing={growing} draw={writtenLine} />
      <Lines text={old} growing={growing} draw={(line) => <del>{line}</del>} />
      <Lines text={replacement ?? content} growing={growing} draw={(line) => <ins>{line}</ins>} />
    </>
  );
}

function writtenLine(line: string) {
  const [, first, insertion, last] = WRITTEN_HEADER.exec(line) ?? [];
  if (!first) return <ins>{line}</ins>;
  const place = insertion ? `After line ${first}` : last ? `Lines ${first}–${last}` : `Line ${first}`;
  return <div class="hunk">{first === "0" ? "At the top" : place}</div>;
}

function diffLine(line: string) {
  if (line.startsWith("+")) return <ins>{line.slice(1)}</ins>;
  if (line.startsWith("-")) return <del>{line.slice(1)}</del>;
  const [, first] = DIFF_HEADER.exec(line) ?? [];
  return <div class="hunk">{first ? `Line ${Math.max(1, Number(first))}` : line}</div>;
}
