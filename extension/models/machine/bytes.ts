export * from "../../base/bytes.ts";
