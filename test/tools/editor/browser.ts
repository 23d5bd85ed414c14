import { chromium, type Browser } from "playwright-core";
import which from "which";

export async function launchBrowser(): Promise<Browser> {
  return chromium.launch({
    executablePath: await which("chromium"),
    args: ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
}
