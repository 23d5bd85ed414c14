import "@vscode/codicons/dist/codicon.css";
import { render } from "preact";
import { useEffect, useReducer } from "preact/hooks";
import { ActivityLine } from "./activity-line.tsx";
import { Composer } from "./composer/composer.tsx";
import { ask, onUpdate } from "./host.ts";
import { INITIAL, reduce } from "./state.ts";
import "./styles/base.css";
import "./styles/composer.css";
import "./styles/markdown.css";
import "./styles/transcript.css";
import { Problem } from "./transcript/messages.tsx";
import { Transcript } from "./transcript/transcript.tsx";
import { Setup, Welcome } from "./welcome.tsx";

function Panel() {
  const [{ items, generation, status, activity, problem }, dispatch] = useReducer(reduce, INITIAL);
  useEffect(() => {
    const unsubscribe = onUpdate(dispatch);
    ask({ type: "ready" });
    return unsubscribe;
  }, []);

  return (
    <main hidden={!status} aria-label="Chat">
      {items.length > 0 ? (
        <Transcript key={generation} items={items} busy={activity.phase !== "idle"} dispatch={dispatch} />
      ) : (
        <Welcome missing={status?.missing} />
      )}
      <div class="dock">
        {items.length > 0 && status?.missing && <Setup missing={status.missing} />}
        {problem && <Problem text={problem} onDismiss={() => dispatch({ type: "dismiss" })} />}
        <ActivityLine activity={activity} />
        <Composer status={status} busy={activity.phase !== "idle"} />
      </div>
    </main>
  );
}

render(<Panel />, document.body);
