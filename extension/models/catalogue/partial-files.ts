export * from "./download-state.ts";
