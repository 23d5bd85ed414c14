import { IconButton } from "../controls.tsx";

interface ChipsProps {
  labels: readonly string[];
  onRemove?: (label: string) => void;
}

/** The labels of a prompt's attachments. */
export function Chips({ labels, onRemove }: ChipsProps) {
  if (labels.length === 0) return null;
  return (
    <ul class="chips" aria-label="Attachments">
      {labels.map((label) => (
        <li key={label} class="chip" title={label}>
          <span class="clipped">{label}</span>
          {onRemove && <IconButton icon="close" label={`Remove ${label}`} onClick={() => onRemove(label)} />}
        </li>
      ))}
    </ul>
  );
}
