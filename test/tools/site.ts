import { writeFile } from "node:fs/promises";
import { type IncomingMessage, type OutgoingHttpHeaders, request, type ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { obtainBrowser } from "./editor/browser.ts";
import { serveOnLoopback, setEnvironment, startProxy } from "./loopback.ts";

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

/**
 * Stands in for the internet: it becomes the user's own proxy, for this process and its children, until it is closed.
 * It knows only the hosts `*.test`, and connects to their port on loopback.
 */
export async function serveOutsideWorld(): Promise<{ targets: string[]; close(): void }> {
  const { server, url, targets, close } = await startProxy();
  const [tunnel] = server.listeners("connect") as ((incoming: IncomingMessage, client: Socket) => void)[];
  server.removeAllListeners("request").removeAllListeners("connect");
  server.on("connect", (incoming: IncomingMessage, client: Socket) => {
    if (/\.test:\d+$/.test(incoming.url ?? "")) tunnel?.(incoming, client);
    else client.end("HTTP/1.1 502 Bad Gateway\r\n\r\n");
  });
  server.on("request", (incoming: IncomingMessage, response: ServerResponse) => {
    const { host, hostname, port, pathname, search } = new URL(incoming.url ?? "");
    if (!hostname.endsWith(".test")) return void response.writeHead(502).end();
    targets.push(host);
    const { method, headers } = incoming;
    const outgoing = request(
      { host: "127.0.0.1", port, path: pathname + search, method, headers },
      (answer) => answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    incoming.pipe(outgoing).on("error", () => response.destroy());
  });
  const restore = setEnvironment({ http_proxy: url, https_proxy: url, no_proxy: "" });
  return {
    targets,
    close() {
      restore();
      close();
    },
  };
}

/** Writes a program that starts Chromium with no window, and that can itself look up no name. */
export async function confinedBrowser(folder: string, ...moreFlags: string[]): Promise<string> {
  const { executablePath = chromium.executablePath(), env = {} } = await obtainBrowser();
  const quoted = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;
  const variables = ["FONTCONFIG_PATH", "LD_LIBRARY_PATH"].flatMap((name) =>
    env[name] ? `${name}=${env[name]}` : [],
  );
  const flags = [
    ...["--headless", "--no-sandbox", "--disable-gpu"],
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ];
  const path = join(folder, "confined-browser");
  const command = ["env", ...variables, executablePath, ...flags, ...moreFlags].map(quoted).join(" ");
  // Chrome calls Google of its own accord. Those requests are made to bypass the product's proxy, so that they fail.
  const bypass = `for a; do shift; case $a in --proxy-bypass-list=*) a="$a;*.com;*.net;*.org";; esac; set -- "$@" "$a"; done`;
  await writeFile(path, `#!/bin/sh\n${bypass}\nexec ${command} "$@"\n`, { mode: 0o755 });
  return path;
}
