// The two routes of Hugging Face that a download takes. As there, a file redirects to another origin.
import { createHash } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { serveOnLoopback } from "./loopback.ts";

export interface HubRequest {
  readonly path: string;
  readonly range?: string;
  readonly authorization?: string;
}

/** How the hub behaves, which a test may change at any time. */
export interface HubManners {
  /** The same in every repository. */
  files: Record<string, Buffer>;
  token?: string;
  /** Listed in place of the true ones. */
  sha256?: string;
  size?: number;
  ignoresRanges?: boolean;
  /** Each response sends at most this many bytes, and then hangs or drops. */
  breaks?: { after: number; by: "hanging" | "dropping" };
}

export interface TestHub {
  readonly url: string;
  readonly manners: HubManners;
  readonly requests: HubRequest[];
  /** The requests for bytes, which go to the second origin. */
  readonly transfers: HubRequest[];
  close(): void;
}

export async function startHub(files: Record<string, Buffer>): Promise<TestHub> {
  const manners: HubManners = { files };
  const [requests, transfers]: [HubRequest[], HubRequest[]] = [[], []];
  const storage = await serveOnLoopback((incoming, response) => {
    transfers.push(summaryOf(incoming));
    sendBytes(manners, summaryOf(incoming), response);
  });
  const hub = await serveOnLoopback((incoming, response) => {
    const request = summaryOf(incoming);
    const [, file] = request.path.split("/resolve/main/");
    requests.push(request);
    if (manners.token && request.authorization !== `Bearer ${manners.token}`) response.writeHead(401).end();
    else if (file) response.writeHead(302, { location: `${storage.url}/${file}` }).end();
    else response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(tree(manners)));
  });
  const close = () => [hub, storage].forEach((server) => server.close());
  return { url: hub.url, manners, requests, transfers, close };
}

function summaryOf({ url = "", headers: { range, authorization } }: IncomingMessage): HubRequest {
  return { path: decodeURIComponent(url), range, authorization };
}

const checksums = new WeakMap<Buffer, string>();

function tree({ files, sha256, size }: HubManners): object[] {
  return Object.entries(files).map(([path, bytes]) => {
    if (!checksums.has(bytes)) checksums.set(bytes, createHash("sha256").update(bytes).digest("hex"));
    const lfs = { oid: sha256 ?? checksums.get(bytes), size: size ?? bytes.length };
    return { type: "file", path, size: lfs.size, lfs };
  });
}

function sendBytes(
  { files, ignoresRanges, breaks }: HubManners,
  { path, range }: HubRequest,
  response: ServerResponse,
): void {
  const start = ignoresRanges ? 0 : Number(/\d+/.exec(range ?? "")?.[0] ?? 0);
  const bytes = files[path.slice(1)]?.subarray(start) ?? Buffer.alloc(0);
  response.writeHead(ignoresRanges ? 200 : 206, { "content-length": bytes.length });
  if (!breaks || bytes.length <= breaks.after) response.end(bytes);
  else
    response.write(bytes.subarray(0, breaks.after), () => breaks.by === "dropping" && response.socket?.end());
}

/** With `HOME` set as well, an environment that leads to none of the developer's models, tokens or proxies. */
export const BARE_ACCOUNT = Object.fromEntries(
  "HF_HOME HF_HUB_CACHE HF_TOKEN HF_TOKEN_PATH XDG_CACHE_HOME DS4_GGUF_DIR HTTP_PROXY http_proxy NO_PROXY no_proxy"
    .split(" ")
    .map((name) => [name, undefined]),
);
