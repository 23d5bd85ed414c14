import { IconButton } from "../controls.tsx";

export function Chips({
  labels,
  onRemove,
}: {
  labels: readonly string[];
  onRemove?: (label: string) => void;
}) {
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
