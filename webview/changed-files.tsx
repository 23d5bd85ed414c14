import { useState } from "preact/hooks";
import type { ChangedFile } from "../extension/core/state.ts";
import { FoldButton, IconButton } from "./controls.tsx";
import { count } from "./format.ts";
import { ask } from "./host.ts";

/** The edits that wait for the user's decision. */
export function ChangedFiles({ files }: { files: readonly ChangedFile[] }) {
  const [open, setOpen] = useState(true);
  if (files.length === 0) return null;
  return (
    <section class="tray" aria-label="Changed files">
      <div class="tray-row">
        <FoldButton open={open} onToggle={setOpen}>
          <span class="clipped">
            {count(files.length, "file")}
            <span class="if-wide"> changed</span>
          </span>
        </FoldButton>
        <button class="primary" onClick={() => ask({ type: "review", action: "accept" })}>
          Accept All
        </button>
        <button onClick={() => ask({ type: "review", action: "reject" })}>Reject All</button>
        <IconButton
          icon="diff-multiple"
          label="Show all changes"
          onClick={() => ask({ type: "review", action: "showDiff" })}
        />
      </div>
      {open && (
        <ul>
          {files.map((file) => (
            <FileRow key={file.path} {...file} />
          ))}
        </ul>
      )}
    </section>
  );
}

function FileRow({ path, label, kind, added, removed }: ChangedFile) {
  const name = label.slice(label.lastIndexOf("/") + 1);
  return (
    <li class="tray-row">
      <button
        class="link clipped"
        title={`Show the changes to ${label}`}
        onClick={() => ask({ type: "review", action: "showDiff", path })}
      >
        {name}
      </button>
      <span class="clipped detail">
        {[kind !== "edited" && kind, label.slice(0, -name.length - 1)].filter(Boolean).join(" · ")}
      </span>
      <LineCounts added={added} removed={removed} />
      <IconButton
        icon="check"
        label={`Accept ${label}`}
        onClick={() => ask({ type: "review", action: "accept", path })}
      />
      <IconButton
        icon="discard"
        label={`Reject ${label}`}
        onClick={() => ask({ type: "review", action: "reject", path })}
      />
    </li>
  );
}

export function LineCounts({ added, removed }: { added: number; removed: number }) {
  return (
    <span class="line-counts">
      {added > 0 && <span class="added">+{added}</span>}{" "}
      {removed > 0 && <span class="removed">−{removed}</span>}
    </span>
  );
}
