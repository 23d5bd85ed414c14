export const COMPOSER_ID = "composer";

/** For when the element that has the focus is about to go. */
export function focusComposer(): void {
  document.getElementById(COMPOSER_ID)?.focus();
}
