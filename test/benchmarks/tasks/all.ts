import { C } from "./c.ts";
import { JAVASCRIPT } from "./javascript.ts";
import { PYTHON } from "./python.ts";

export const TASKS = [...PYTHON, ...JAVASCRIPT, ...C];
