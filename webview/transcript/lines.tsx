import type { ComponentChildren } from "preact";

const TAIL_LINES = 10;
const TAIL_CHARACTERS = 2000;

interface LinesProps {
  text: string;
  /** Of text that is still arriving only the end is drawn, at a cost that does not grow with it. */
  growing?: boolean;
  /** What is not drawn yet at the end of growing text. */
  withheld?: RegExp;
  wrap?: boolean;
  /** Starts scrolled to the last line, as growing text does. */
  fromEnd?: boolean;
  draw?: (line: string) => ComponentChildren;
}

export function Lines({
  text,
  growing = false,
  withheld = /$/,
  wrap = false,
  fromEnd = false,
  draw = (line) => <div>{line}</div>,
}: LinesProps) {
  if (!text) return null;
  const lines = (growing ? text.slice(-TAIL_CHARACTERS).replace(withheld, "") : text)
    .replace(/\n$/, "")
    .split("\n");
  return (
    <div class={`lines ${wrap ? "wrap" : ""} ${fromEnd || growing ? "from-end" : ""}`} tabIndex={0}>
      <div>{(growing ? lines.slice(-TAIL_LINES) : lines).map(draw)}</div>
    </div>
  );
}
