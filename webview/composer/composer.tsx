import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Status } from "../../extension/editor/chat/protocol.ts";
import { IconButton } from "../controls.tsx";
import { ask, onUpdate, run } from "../host.ts";
import { Chips } from "./chips.tsx";
import { Pickers } from "./pickers.tsx";

/** The key code of any key that an input method takes. Safari sends the last one after `isComposing` ends. */
const INPUT_METHOD_KEY = 229;

export function Composer({ status, busy }: { status: Status | undefined; busy: boolean }) {
  const [text, setText] = useState("");
  const input = useRef<HTMLTextAreaElement>(null);
  const shown = status !== undefined;

  useLayoutEffect(
    () =>
      onUpdate((update) => {
        if (update.type === "draft") setText(update.text);
        if (update.type === "focus") input.current?.focus();
      }),
    [],
  );
  useLayoutEffect(() => {
    if (shown && document.hasFocus()) input.current?.focus();
  }, [shown]);

  const change = (text: string) => {
    setText(text);
    ask({ type: "draft", text });
  };
  const send = () => {
    if (!text.trim()) return;
    setText("");
    ask({ type: "send", text });
    input.current?.focus();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- nothing else tells that key apart
    if (event.isComposing || event.keyCode === INPUT_METHOD_KEY) return;
    if (event.key === "Enter" && !event.shiftKey) send();
    else if (event.key === "Escape" && busy) run("stop");
    else return;
    event.preventDefault();
  };

  return (
    <div class="composer">
      <Chips labels={status?.chips ?? []} onRemove={(label) => ask({ type: "detach", label })} />
      <textarea
        ref={input}
        rows={1}
        aria-label="Message"
        placeholder="Ask, or describe a change"
        value={text}
        onInput={({ currentTarget }) => change(currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <div class="composer-bar">
        {status && <Pickers status={status} />}
        {busy && <IconButton icon="stop-circle" label="Stop" onClick={() => run("stop")} />}
        {!busy && <IconButton icon="send" label="Send" disabled={!text.trim()} onClick={send} />}
      </div>
    </div>
  );
}
