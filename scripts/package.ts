import { script } from "./lib/run.ts";
import { packageExtension, VSIX } from "./lib/vsix.ts";

await script(async () => {
  await packageExtension(VSIX);
  console.log(`Packaged ${VSIX}`);
});
