import { useLayoutEffect, useRef } from "preact/hooks";
import { copy } from "../copy.ts";
import { ask } from "../host.ts";
import { GrowingMarkdown } from "./streaming.ts";
import { parseReference, toHtml } from "./render.ts";

export function Markdown({ text, growing }: { text: string; growing: boolean }) {
  const root = useRef<HTMLDivElement>(null);
  const stream = useRef<GrowingMarkdown | undefined>(undefined);
  useLayoutEffect(() => {
    if (!root.current) return;
    stream.current = growing ? (stream.current ?? new GrowingMarkdown(root.current)) : undefined;
    if (stream.current) stream.current.draw(text);
    else root.current.innerHTML = toHtml(text);
  }, [text, growing]);
  return <div ref={root} class="markdown" dir="auto" onClick={onClick} />;
}

function onClick(event: MouseEvent): void {
  const control =
    event.target instanceof Element && event.target.closest<HTMLElement>("[data-file], [data-action]");
  if (!control) return;
  event.preventDefault();
  event.stopPropagation();
  const { file, action } = control.dataset;
  const text = control.closest(".code")?.querySelector("pre")?.textContent.replace(/\n$/, "") ?? "";
  if (file) ask({ type: "open", ...parseReference(file) });
  if (action === "insert") ask({ type: "insert", text });
  if (action === "copy") copy(text, control);
}
