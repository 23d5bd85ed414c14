import { useRef } from "preact/hooks";
import type { OpenQuestion } from "../../extension/core/transcript/items.ts";
import { focusComposer } from "../composer/focus.ts";
import { press } from "../composer/keys.ts";
import { ask } from "../host.ts";

/** It never takes the focus, so a key that was meant for the composer cannot agree to anything. */
export function Approval({ question: { id, title, subject, notes, always } }: { question: OpenQuestion }) {
  const reason = useRef<HTMLInputElement>(null);
  const answer = (choice: "once" | "always" | "deny") => {
    ask({ type: "answer", id, choice, reason: reason.current?.value.trim() });
    focusComposer();
  };
  const deny = () => answer("deny");
  // The second half of a double click would land on the next question.
  const allow = (choice: "once" | "always") => (click: MouseEvent) => {
    if (click.detail < 2) answer(choice);
  };
  return (
    <div class="approval" role="group" aria-label={title} tabIndex={-1}>
      <p class="title" role="alert">
        {title}
      </p>
      <p class="plain subject">{spelledOut(subject)}</p>
      {notes.map((note, index) => (
        <p key={index} class="plain remark">
          {spelledOut(note)}
        </p>
      ))}
      <div class="buttons">
        <button class="primary" onClick={allow("once")}>
          Allow Once
        </button>
        <button onClick={deny}>Deny</button>
      </div>
      <input
        ref={reason}
        aria-label="Reason"
        placeholder="Or deny with a reason"
        onKeyDown={(event) => press(event, { Enter: deny })}
      />
      {always && (
        <p class="plain remark">
          <button class="link" onClick={allow("always")}>
            Always Allow in This Workspace
          </button>
          {`\n${spelledOut(always)}`}
        </p>
      )}
    </div>
  );
}

/** From there, Tab leads to its buttons. */
export function goToApproval(): void {
  document.querySelector<HTMLElement>(".approval")?.focus();
}

/** Characters that cannot be seen, or that reorder others, must not hide what is being agreed to. */
function spelledOut(text: string): string {
  return text.replace(
    /(?![\n\t])[\p{Cc}\p{Cf}]/gu,
    (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`,
  );
}
