import { useLayoutEffect, useState } from "preact/hooks";
import type { Card, RecentSession, Status } from "../extension/core/state.ts";
import { Icon } from "./controls.tsx";
import { postRequest, runCommand, useUpdate } from "./host.ts";

export function Welcome({ status }: { status: Status }) {
  const { hasFolder, model } = status;
  return (
    <div class="welcome">
      <Icon name="sparkle" />
      <h1>DS4 Code</h1>
      {hasFolder && model.name && (
        <>
          <p>
            Ask about your code, or describe a change.{" "}
            {!model.remoteHost && "The model runs on this machine. "}
            You can accept or reject each edit.
          </p>
          <p>
            <kbd>@</kbd> attaches context, <kbd>/</kbd> lists commands.
          </p>
        </>
      )}
      <Setup status={status} />
      {hasFolder && <RecentSessions />}
    </div>
  );
}

function RecentSessions() {
  const [sessions, setSessions] = useState<readonly RecentSession[]>([]);
  useLayoutEffect(() => postRequest({ type: "recent" }), []);
  useUpdate("recent", (update) => setSessions(update.sessions));
  if (sessions.length === 0) return null;
  return (
    <nav class="recent" aria-label="Recent sessions">
      <h2>Recent sessions</h2>
      {sessions.map(({ id, title, age }) => (
        <button key={id} class="quiet" title={title} onClick={() => postRequest({ type: "switch", id })}>
          <span class="clipped spacer">{title}</span>
          <span class="detail">{age}</span>
        </button>
      ))}
    </nav>
  );
}

/** Cards that ask for a missing folder or model, or show the progress of a download. */
export function Setup({ status: { hasFolder, model } }: { status: Status }) {
  return (
    <>
      {!hasFolder && (
        <div class="card" role="group" aria-label="No folder is open">
          <h2>No folder is open</h2>
          <p>The agent works on the files of a folder.</p>
          <div class="buttons">
            <button class="primary" onClick={() => runCommand("openFolder")}>
              Open Folder
            </button>
          </div>
        </div>
      )}
      {model.cards.map((card) => (
        <ModelCard key={card.key} card={card} />
      ))}
    </>
  );
}

function ModelCard({ card: { title, lines, progress, problem, actions } }: { card: Card }) {
  return (
    <div class="card" role="group" aria-label={title}>
      <h2>{title}</h2>
      {lines.map((line, index) => (
        <p key={index}>{line}</p>
      ))}
      {progress !== undefined && <progress value={progress} aria-label={title} />}
      {problem && (
        <p class="problem" role="alert">
          {problem}
        </p>
      )}
      <div class="buttons">
        {actions.map(({ id, label, primary }, index) => (
          <button
            key={index}
            class={primary ? "primary" : ""}
            onClick={() => postRequest({ type: "modelAction", id })}
          >
            {label}
          </button>
        ))}
      </div>
    </div>
  );
}
