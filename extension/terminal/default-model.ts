// The command line's first run: the same recommendation as the panel's, and the same download.
import type { Offer } from "../models/catalogue/catalogue.ts";
import { CATALOGUE } from "../models/catalogue/catalogue.ts";
import { copyOf, findModels } from "../models/catalogue/found.ts";
import { progressReporter } from "../models/catalogue/progress.ts";
import { describeSpeed, fits, recommend, whenIdle } from "../models/catalogue/recommend.ts";
import { formatBytes } from "../models/machine/bytes.ts";
import { ds4Advice } from "../models/machine/ds4-process.ts";
import { readMemory } from "../models/machine/memory.ts";
import type { Survey } from "../models/machine/survey.ts";
import { describeHardware, machineName, surveyMachine } from "../models/machine/survey.ts";
import type { Installation } from "../base/paths.ts";
import { askYesOrNo } from "./host.ts";
import { printable } from "./output.ts";

/** The best model of the catalogue that is here and can run, or else the recommended one, if the user agrees. */
export async function defaultModel(home: string, installation: Installation): Promise<string> {
  const found = await findModels(home);
  const here = CATALOGUE.filter((offer) => copyOf(offer, found));
  // The engine may be holding this very model, so the machine is judged as if it were idle.
  const withoutGpus = whenIdle({ memory: await readMemory(), gpus: [] });
  // Looking for GPUs takes a while, so it is skipped if the best model fits in main memory.
  const survey = here[0] && fits(here[0], withoutGpus) ? undefined : await surveyMachine(home, installation);
  const best = here.find((offer) => fits(offer, survey ? whenIdle(survey) : withoutGpus));
  const copy = best && copyOf(best, found);
  if (!copy)
    return downloadOffer(home, survey ?? (await surveyMachine(home, installation)), undefined, false);
  console.error(`Model ${printable(copy.name)}`);
  return copy.path;
}

/** Resolves with the file's path. Without an `id` it takes the recommended model. */
export async function downloadOffer(
  home: string,
  survey: Survey,
  id: string | undefined,
  isAgreed: boolean,
): Promise<string> {
  const offer = id === undefined ? recommend(survey) : CATALOGUE.find((each) => each.id === id);
  const ds4 = survey.ds4 ? ` ${ds4Advice(survey.ds4)}` : "";
  if (!offer && id !== undefined) throw new Error(`There is no model "${id}". "ds4-code models" lists them.`);
  if (!offer)
    throw new Error(
      `No model fits in ${formatBytes(survey.memory.free)} of free memory. Give --model or --endpoint.${ds4}`,
    );
  const copy = copyOf(offer, survey.found);
  if (copy?.name === offer.file) return copy.path;

  const what = `${offer.name}, ${formatBytes(offer.bytes)}`;
  if (
    !isAgreed &&
    !(await askYesOrNo(`Download ${what}, from ${offer.repository}? It ${describeFit(offer, survey)}.${ds4}`))
  )
    throw new Error(
      `Nothing was downloaded. Give --model or --endpoint, or get ${what}, with "ds4-code download ${offer.id} --yes".${ds4}`,
    );
  return download(offer, home);
}

export function describeModels(survey: Survey): string {
  const best = recommend(survey);
  const offers = CATALOGUE.map((offer) => {
    const state = copyOf(offer, survey.found) ? "is here, and " : "";
    const cells = [offer.id.padEnd(15), offer.name.padEnd(26), formatBytes(offer.bytes).padStart(8)];
    return `${offer === best ? "*" : " "} ${cells.join(" ")}  ${state}${describeFit(offer, survey)}`;
  });
  const files = survey.found.map(
    ({ path, owner, bytes }) => `  ${printable(path)} (${owner}, ${formatBytes(bytes)})`,
  );
  const remarks = [survey.gpuProblem, survey.ds4 && ds4Advice(survey.ds4)].filter(
    (text) => text !== undefined,
  );
  return [
    machineName(),
    ...[...describeHardware(survey), ...remarks].map((line) => `  ${line}`),
    "\nTo download (* is recommended)",
    ...offers,
    ...(files.length > 0 ? ["\nOn this machine", ...files] : []),
  ].join("\n");
}

function describeFit(offer: Offer, survey: Survey): string {
  return fits(offer, survey)
    ? `should write ${describeSpeed(offer, survey)}`
    : "does not fit in the free memory";
}

async function download(offer: Offer, home: string): Promise<string> {
  const { downloadModel } = await import("../models/catalogue/download.ts");
  const pause = new AbortController();
  const onInterrupt = () => pause.abort();
  const show = (text: string) => process.stderr.isTTY && process.stderr.write(`\r\x1b[K${text}`);
  process.once("SIGINT", onInterrupt);
  const path = await downloadModel(offer, {
    home,
    signal: pause.signal,
    onProgress: progressReporter((text) => pause.signal.aborted || show(`${offer.name}: ${text}`)),
  }).finally(() => {
    process.off("SIGINT", onInterrupt);
    pause.abort();
    show("");
  });
  if (!path) throw new Error("The download is paused. The same command resumes it.");
  return path;
}
