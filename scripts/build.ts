// Builds dist/. With arguments, builds only those parts: `npm run build -- editor webview`.
import { buildParts } from "./build/parts.ts";
import { DIST } from "./lib/project.ts";
import { script } from "./lib/run.ts";
import { hostTarget } from "./lib/targets.ts";

await script(() => buildParts(DIST, hostTarget(), process.argv.slice(2)));
