import type { Status } from "../extension/editor/chat/protocol.ts";
import { Icon } from "./controls.tsx";
import { run } from "./host.ts";

const STEPS = {
  folder: {
    text: "No folder is open. The agent works on the files of a folder.",
    label: "Open Folder",
    command: "openFolder",
  },
  model: {
    text: "No model is selected. Choose a GGUF file: DeepSeek V4, or a smaller ChatML model such as Qwen.",
    label: "Select Model",
    command: "selectModel",
  },
} as const;

export function Welcome({ missing }: Pick<Status, "missing">) {
  return (
    <div class="welcome">
      <Icon name="sparkle" />
      <h1>DS4 Code</h1>
      {missing ? (
        <Setup missing={missing} />
      ) : (
        <p>
          Ask about your code, or describe a change. The model runs on this machine, and you review each edit.
        </p>
      )}
    </div>
  );
}

export function Setup({ missing }: Required<Pick<Status, "missing">>) {
  const { text, label, command } = STEPS[missing];
  return (
    <div class="setup">
      <p>{text}</p>
      <button class="primary" onClick={() => run(command)}>
        {label}
      </button>
    </div>
  );
}
