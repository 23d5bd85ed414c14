export * from "./shared/kv-file.ts";
