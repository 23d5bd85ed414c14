import type { ComponentChildren } from "preact";
import { postRequest } from "./host.ts";

const COPIED_MS = 1200;

export function Icon({ name, spin = false }: { name: string; spin?: boolean }) {
  return <span class={`codicon codicon-${name} ${spin ? "spin" : ""}`} aria-hidden="true" />;
}

interface IconButtonProps {
  icon: string;
  label: string;
  onClick: (button: Element) => void;
  disabled?: boolean;
}

export function IconButton({ icon, label, onClick, disabled }: IconButtonProps) {
  return (
    <button
      class="quiet"
      title={label}
      aria-label={label}
      disabled={disabled}
      onClick={(event) => onClick(event.currentTarget)}
    >
      <Icon name={icon} />
    </button>
  );
}

interface FoldButtonProps {
  open: boolean;
  onToggle: (open: boolean) => void;
  label?: string;
  children?: ComponentChildren;
}

export function FoldButton({ open, onToggle, label, children }: FoldButtonProps) {
  return (
    <button class="quiet fold" aria-expanded={open} aria-label={label} onClick={() => onToggle(!open)}>
      {children}
      <Icon name={open ? "chevron-down" : "chevron-right"} />
    </button>
  );
}

/** Copies text to the clipboard, and briefly turns the button's icon into a check mark. */
export function copy(text: string, button: Element): void {
  postRequest({ type: "copy", text });
  const icon = button.firstElementChild?.classList;
  icon?.replace("codicon-copy", "codicon-check");
  setTimeout(() => icon?.replace("codicon-check", "codicon-copy"), COPIED_MS);
}
