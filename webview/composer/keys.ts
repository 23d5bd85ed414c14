/** The key code of any key that an input method takes. */
const INPUT_METHOD_KEY = 229;

/** What keys do, by name, such as `Enter` or `Shift+Tab`. A key without an action keeps its usual effect. */
export type Keys = Record<string, (() => void) | false | undefined>;

export function press(event: KeyboardEvent, keys: Keys): void {
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- Safari's last such key comes after `isComposing` ends
  if (event.isComposing || event.keyCode === INPUT_METHOD_KEY) return;
  const action = keys[event.shiftKey ? `Shift+${event.key}` : event.key];
  if (!action) return;
  event.preventDefault();
  action();
}
