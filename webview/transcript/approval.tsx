import { useRef } from "preact/hooks";
import type { OpenQuestion } from "../../extension/core/transcript/items.ts";
import { focusComposer, handleKey } from "../composer/keyboard.ts";
import { postRequest } from "../host.ts";

/** Asks the user about a call. It never takes the focus, so a key meant for the composer cannot approve anything. */
export function Approval({ question: { id, title, subject, notes, always } }: { question: OpenQuestion }) {
  const reason = useRef<HTMLInputElement>(null);
  const answer = (choice: "once" | "always" | "deny") => {
    postRequest({ type: "answer", id, choice, reason: reason.current?.value.trim() });
    focusComposer();
  };
  const deny = () => answer("deny");
  // The second click of a double click is ignored, because it could land on the next question.
  const allow = (choice: "once" | "always") => (click: MouseEvent) => {
    if (click.detail < 2) answer(choice);
  };
  return (
    <div class="approval" role="group" aria-label={title} tabIndex={-1}>
      <p class="title" role="alert">
        {title}
      </p>
      <p class="plain subject">{escapeInvisible(subject)}</p>
      {notes.map((note, index) => (
        <p key={index} class="plain detail">
          {escapeInvisible(note)}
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
        onKeyDown={(event) => handleKey(event, { Enter: deny })}
      />
      {always && (
        <p class="plain detail">
          <button class="link" onClick={allow("always")}>
            Always Allow in This Workspace
          </button>
          {`\n${escapeInvisible(always)}`}
        </p>
      )}
    </div>
  );
}

/** Focuses the open question, from where Tab leads to its buttons. */
export function focusApproval(): void {
  document.querySelector<HTMLElement>(".approval")?.focus();
}

/** Shows control and formatting characters as escapes, so that they cannot disguise what the user approves. */
function escapeInvisible(text: string): string {
  return text.replace(
    /(?![\n\t])[\p{Cc}\p{Cf}]/gu,
    (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`,
  );
}
