import type { ComponentChildren } from "preact";

export function Icon({ name, spin = false }: { name: string; spin?: boolean }) {
  return <span class={`codicon codicon-${name} ${spin ? "spin" : ""}`} aria-hidden="true" />;
}

interface IconButtonProps {
  icon: string;
  label: string;
  onClick: () => void;
  disabled?: boolean;
}

export function IconButton({ icon, label, onClick, disabled }: IconButtonProps) {
  return (
    <button class="quiet" title={label} aria-label={label} disabled={disabled} onClick={onClick}>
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
