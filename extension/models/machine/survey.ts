export * from "../machine.ts";
