import "@vscode/codicons/dist/codicon.css";
import { render } from "preact";
import { useLayoutEffect, useReducer } from "preact/hooks";
import { ActivityLine } from "./activity-line.tsx";
import { ChangedFiles } from "./changed-files.tsx";
import { Composer } from "./composer/composer.tsx";
import { Queue } from "./composer/queue.tsx";
import { Standing } from "./composer/status-notices.tsx";
import { ask, onUpdate } from "./host.ts";
import { Problem } from "./problem.tsx";
import { INITIAL, reduce } from "./state.ts";
import "./styles/base.css";
import "./styles/cards.css";
import "./styles/composer.css";
import "./styles/markdown.css";
import "./styles/transcript.css";
import { useDeferredTranscript } from "./transcript/deferred.ts";
import { Unfinished } from "./transcript/unfinished.tsx";
import { Setup, Welcome } from "./welcome.tsx";

function Panel() {
  const [{ items, generation, status, activity, files, problem }, dispatch] = useReducer(reduce, INITIAL);
  useLayoutEffect(() => {
    const unsubscribe = onUpdate(dispatch);
    ask({ type: "ready" });
    return unsubscribe;
  }, []);

  const Transcript = useDeferredTranscript(status !== undefined);
  const busy = activity.phase !== "idle";
  const elsewhere = status?.isAtWorkElsewhere ?? false;
  const hasBegun = items.length > 0;
  return (
    <main hidden={!status} aria-label="Chat">
      {hasBegun && Transcript && (
        <Transcript key={generation} items={items} busy={busy || elsewhere} dispatch={dispatch}>
          {!busy && status?.unfinished && (
            <Unfinished failed={activity.ending === "failed"} elsewhere={elsewhere} />
          )}
        </Transcript>
      )}
      {!hasBegun && status && <Welcome key={generation} status={status} />}
      <div class="dock">
        <div class="dock-cards">{hasBegun && status && <Setup status={status} />}</div>
        {problem && <Problem text={problem} onDismiss={() => dispatch({ type: "dismiss" })} />}
        <ActivityLine activity={activity} />
        <ChangedFiles files={files} />
        <Queue queue={status?.queue ?? []} />
        <Composer status={status} busy={busy} />
        {status && <Standing status={status} busy={busy} />}
      </div>
    </main>
  );
}

render(<Panel />, document.body);

const tellFocus = () => ask({ type: "focused", hasFocus: document.hasFocus() });
for (const event of ["focus", "blur"]) window.addEventListener(event, tellFocus);
tellFocus();
