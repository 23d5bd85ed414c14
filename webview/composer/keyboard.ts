/** Browsers report this key code for every key that an input method (IME) handles. */
const INPUT_METHOD_KEY = 229;

/** Actions by the name of their key, such as `Enter` or `Shift+Tab`. A key without an action keeps its usual effect. */
export type Keys = Record<string, (() => void) | false | undefined>;

export function handleKey(event: KeyboardEvent, keys: Keys): void {
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- Safari's last such key comes after `isComposing` ends
  if (event.isComposing || event.keyCode === INPUT_METHOD_KEY) return;
  const action = keys[event.shiftKey ? `Shift+${event.key}` : event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

export const COMPOSER_ID = "composer";

/** Call this before removing the element that has the focus. */
export function focusComposer(): void {
  document.getElementById(COMPOSER_ID)?.focus();
}
