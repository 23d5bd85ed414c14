import { Icon, IconButton } from "./controls.tsx";

/** Why the last thing that the user asked for was not done. */
export function Problem({ text, onDismiss }: { text: string; onDismiss: () => void }) {
  return (
    <div class="notice error" role="alert">
      <Icon name="error" />
      <p class="plain spacer">{text}</p>
      <IconButton icon="close" label="Dismiss" onClick={onDismiss} />
    </div>
  );
}
