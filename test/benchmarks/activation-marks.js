// Preloaded into the extension host: writes out the times that VS Code notes around our activation.
import { writeFileSync } from "node:fs";
import { join } from "node:path";

const OURS = /^code\/extHost\/(\w+)\/ds4-code\./;

const timer = setInterval(() => {
  const marks = (globalThis.MonacoPerformanceMarks?.getMarks() ?? []).filter(({ name }) => OURS.test(name));
  const times = Object.fromEntries(marks.map(({ name, startTime }) => [OURS.exec(name)[1], startTime]));
  if (!times.didActivateExtension) return;
  writeFileSync(join(process.env.DS4_CODE_HOME, "marks.json"), JSON.stringify(times));
  clearInterval(timer);
}, 500).unref();
