import type { ComponentChildren } from "preact";

const TAIL_LINES = 10;
const TAIL_CHARACTERS = 2000;

interface ScrollBoxProps {
  wrap?: boolean;
  /** The box starts scrolled to its last line. */
  fromEnd?: boolean;
  children?: ComponentChildren;
}

interface LinesProps extends ScrollBoxProps {
  text: string;
  /** Only the end of streaming text is drawn, so that each update costs the same however long the text is. */
  streaming?: boolean;
  lineClass?: string;
}

/** Plain text in a box that scrolls. */
export function Lines({ text, streaming = false, wrap, fromEnd = streaming, lineClass }: LinesProps) {
  if (!text) return null;
  const lines = (streaming ? text.slice(-TAIL_CHARACTERS) : text).replace(/\n$/, "").split("\n");
  return (
    <ScrollBox wrap={wrap} fromEnd={fromEnd}>
      {lines.slice(streaming ? -TAIL_LINES : 0).map((line) => (
        <div class={lineClass}>{line}</div>
      ))}
    </ScrollBox>
  );
}

export function ScrollBox({ wrap, fromEnd, children }: ScrollBoxProps) {
  return (
    <div class={`lines ${wrap ? "wrap" : ""} ${fromEnd ? "from-end" : ""}`} tabIndex={0}>
      <div>{children}</div>
    </div>
  );
}
