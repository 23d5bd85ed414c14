// Keeps web pages away from this machine and private networks. All of Chrome's connections go through its proxy.
import { type FilteringProxy, type ProxyRequest, startProxy } from "../proxy.ts";
import { bareHost, type Resolver } from "./addresses.ts";

/** No name server knows this name, so a request for it arrives only if the browser uses the proxy. */
export const PROBE_URL = new URL("http://ds4-code.invalid/");

export class NetworkGuard {
  readonly #proxy: FilteringProxy;
  readonly #state: GuardState;

  static async start(resolve: Resolver): Promise<NetworkGuard> {
    const state: GuardState = { approved: undefined, refused: new Set() };
    const proxy = await startProxy({
      resolve,
      decide: (request) =>
        request.host === PROBE_URL.hostname
          ? { refusal: "The proxy works." }
          : { allowsPrivate: keyOf(request) === state.approved },
      onRefusal: (request) => state.refused.add(keyOf(request)),
    });
    return new NetworkGuard(proxy, state);
  }

  private constructor(proxy: FilteringProxy, state: GuardState) {
    this.#proxy = proxy;
    this.#state = state;
  }

  get chromeFlags(): string[] {
    return [
      `--proxy-server=http://127.0.0.1:${this.#proxy.port}`,
      // By default Chrome connects to loopback and link-local addresses directly.
      "--proxy-bypass-list=<-loopback>",
      // QUIC and WebRTC use UDP, which an HTTP proxy does not carry. The last flag is the headless shell's spelling.
      "--disable-quic",
      "--webrtc-ip-handling-policy=disable_non_proxied_udp",
      "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    ];
  }

  /** From now on, the host and port of `privateUrl` are the only private ones that can be reached. */
  beginVisit(privateUrl: URL | undefined): void {
    const approved = privateUrl && keyOfUrl(privateUrl);
    // Chrome keeps its tunnels open, and the next page could use one that was allowed only for the last.
    if (this.#state.approved && this.#state.approved !== approved) this.#proxy.closeConnections();
    this.#state.approved = approved;
    this.#state.refused.clear();
  }

  /** Whether a connection to this URL's host and port was refused during the visit. */
  hasRefused(url: URL): boolean {
    return this.#state.refused.has(keyOfUrl(url));
  }

  close(): Promise<void> {
    return this.#proxy.close();
  }
}

/** Hosts and ports, as `keyOf` spells them. */
interface GuardState {
  approved: string | undefined;
  readonly refused: Set<string>;
}

function keyOf({ host, port }: Pick<ProxyRequest, "host" | "port">): string {
  return `${host} ${port}`;
}

function keyOfUrl(url: URL): string {
  return keyOf({ host: bareHost(url), port: Number(url.port) || (url.protocol === "https:" ? 443 : 80) });
}
