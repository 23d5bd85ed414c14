// Starts the user's Chrome through Playwright, with a profile of our own and a check on every request.
import { mkdir } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import type * as Playwright from "playwright-core";
import { messageOf } from "../../base/errors.ts";
import { type Release, tryLock } from "../../base/lock.ts";
import { OWNER_ONLY_FOLDER } from "../../base/paths.ts";
import { inheritedEnvironment } from "../environment.ts";

const INSTALLED = [
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
  "/Applications/Chromium.app/Contents/MacOS/Chromium",
  "google-chrome",
  "google-chrome-stable",
  "chromium",
  "chromium-browser",
];

export interface ChromeSetup {
  readonly home: string;
  readonly assets: string;
  readonly program: string;
  /** Is asked before each request of any tab, frame or worker, and again for each redirect. */
  readonly mayLoad: (address: string, isPage: boolean) => Promise<boolean>;
}

export interface Chrome {
  isOpen(): boolean;
  /** Opens a tab, and closes the others. */
  freshTab(): Promise<Playwright.Page>;
  close(): Promise<void>;
}

export async function launchChrome({ home, assets, program, mayLoad }: ChromeSetup): Promise<Chrome> {
  const executablePath = await findChrome(program);
  // Playwright is loaded only here, since loading it takes longer than all the rest of our startup.
  const { chromium } = createRequire(join(assets, "page.js"))("./playwright-core") as typeof Playwright;
  const { profile, release } = await claimProfile(home);
  const context = await chromium
    .launchPersistentContext(profile, {
      executablePath,
      env: inheritedEnvironment(),
      headless: process.platform === "linux" && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY,
      // Chrome has no sandbox for root, and refuses to start unless it is told so.
      chromiumSandbox: process.getuid?.() !== 0,
      viewport: null,
      acceptDownloads: false,
      // Readability assigns HTML, which some pages' policies forbid.
      bypassCSP: true,
      handleSIGINT: false,
      handleSIGTERM: false,
      handleSIGHUP: false,
    })
    .catch(async (cause: unknown) => {
      await release();
      throw new Error(`${executablePath} did not start: ${messageOf(cause).split("\n", 1).join("")}`, {
        cause,
      });
    });

  let isOpen = true;
  context.on("close", () => {
    isOpen = false;
    void release();
  });
  let closing: Promise<void> | undefined;
  const close = () => (closing ??= context.close().finally(release));
  await guardRequests(context, mayLoad).catch(async (error: unknown) => {
    await close();
    throw error;
  });
  return {
    isOpen: () => isOpen && !closing,
    async freshTab() {
      const others = context.pages();
      const tab = await context.newPage();
      await Promise.all(others.map((other) => other.close()));
      return tab;
    },
    close,
  };
}

/** Playwright's own routes do not see redirects, so this speaks to the browser directly. */
async function guardRequests(
  context: Playwright.BrowserContext,
  mayLoad: ChromeSetup["mayLoad"],
): Promise<void> {
  const session = await context.browser()?.newBrowserCDPSession();
  if (!session) throw new Error("This browser's requests cannot be checked.");
  session.on("Fetch.requestPaused", ({ requestId, request, resourceType }) => {
    mayLoad(request.url, resourceType === "Document")
      .then((isAllowed) =>
        isAllowed
          ? session.send("Fetch.continueRequest", { requestId })
          : session.send("Fetch.failRequest", { requestId, errorReason: "BlockedByClient" }),
      )
      .catch(() => undefined); // The tab has closed meanwhile.
  });
  await session.send("Fetch.enable", { patterns: [{ urlPattern: "http*" }] });
}

async function findChrome(program: string): Promise<string> {
  const { default: which } = await import("which");
  for (const candidate of program ? [program] : INSTALLED) {
    const path = await which(candidate, { nothrow: true });
    if (path) return path;
  }
  throw new Error(
    program ? `There is no browser at ${program}.` : "The web tools need Chrome or Chromium to be installed.",
  );
}

/** A profile serves one Chrome at a time, so a second window gets a second one. */
async function claimProfile(home: string): Promise<{ profile: string; release: Release }> {
  for (let number = 1; ; number++) {
    const profile = join(home, "browser", String(number));
    await mkdir(profile, { recursive: true, mode: OWNER_ONLY_FOLDER });
    const release = await tryLock(home, `browser-${number}`);
    if (release) return { profile, release };
  }
}
