import { writeFile } from "node:fs/promises";
import type { OutgoingHttpHeaders } from "node:http";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { obtainBrowser } from "./editor/browser.ts";
import { serveOnLoopback } from "./loopback.ts";

/** HTML, or a whole answer. */
type Page =
  string | { readonly status?: number; readonly headers?: OutgoingHttpHeaders; readonly body?: string };

export interface Site {
  readonly port: number;
  /** The paths that were asked for, with their queries. */
  readonly requests: string[];
  connections(): number;
  close(): void;
}

/** Serves pages on loopback. Where `pageAt` has nothing, the answer never comes. */
export async function serve(pageAt: (url: URL) => Page | undefined): Promise<Site> {
  const requests: string[] = [];
  let connections = 0;
  const { server, url, close } = await serveOnLoopback(({ url = "/", headers: { host } }, response) => {
    if (url !== "/favicon.ico") requests.push(url);
    const page = url === "/favicon.ico" ? "" : pageAt(new URL(url, `http://${String(host)}`));
    if (page === undefined) return;
    const { status = 200, headers = {}, body = "" } = typeof page === "string" ? { body: page } : page;
    response.writeHead(status, { "content-type": "text/html; charset=utf-8", ...headers }).end(body);
  });
  server.on("connection", () => connections++);
  return { port: Number(new URL(url).port), requests, connections: () => connections, close };
}

/** Writes a program that starts Chromium with no window, where `*.test` is loopback and nothing else exists. */
export async function confinedBrowser(folder: string): Promise<string> {
  const { executablePath = chromium.executablePath(), env = {} } = await obtainBrowser();
  const quoted = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;
  const variables = ["FONTCONFIG_PATH", "LD_LIBRARY_PATH"].flatMap((name) =>
    env[name] ? `${name}=${env[name]}` : [],
  );
  const flags = [
    ...["--headless", "--no-sandbox", "--disable-gpu", "--no-proxy-server"],
    "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ];
  const path = join(folder, "confined-browser");
  const command = ["env", ...variables, executablePath, ...flags].map(quoted).join(" ");
  await writeFile(path, `#!/bin/sh\nexec ${command} "$@"\n`, { mode: 0o755 });
  return path;
}
