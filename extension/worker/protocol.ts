export * from "./shared/protocol.ts";
