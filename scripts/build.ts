// Builds dist/. With arguments, builds only those parts: `npm run build -- extension webview`.
import { placeEngine, placePrograms } from "./build/binaries.ts";
import { bundle } from "./build/bundles.ts";
import { writeNotices } from "./build/notices.ts";
import { requireToolchain } from "./lib/prerequisites.ts";
import { script } from "./lib/run.ts";

const BUNDLES = ["extension", "cli", "worker", "webview"] as const;
const PARTS = ["programs", "engine", ...BUNDLES];

await script(async () => {
  const chosen = process.argv.slice(2);
  const unknown = chosen.find((part) => !PARTS.includes(part));
  if (unknown) throw new Error(`There is no part "${unknown}". The parts are ${PARTS.join(", ")}.`);
  const isWanted = (part: string) => chosen.length === 0 || chosen.includes(part);

  requireToolchain();
  if (isWanted("programs")) await placePrograms();
  if (isWanted("engine")) await placeEngine();
  const bundledFiles = await Promise.all(BUNDLES.filter(isWanted).map(bundle));
  if (chosen.length === 0) await writeNotices(bundledFiles.flat());
});
