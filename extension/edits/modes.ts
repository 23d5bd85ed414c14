export const EDIT_MODES = ["tag", "crc", "replace"] as const;
export type EditMode = (typeof EDIT_MODES)[number];
