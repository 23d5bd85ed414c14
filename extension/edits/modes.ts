/**
 * How the model names the lines that it edits: by number and a two-letter hash of each line (`tag`), by number and a
 * checksum of the whole file (`crc`), or by repeating their text (`replace`).
 */
export const EDIT_MODES = ["tag", "crc", "replace"] as const;
export type EditMode = (typeof EDIT_MODES)[number];
