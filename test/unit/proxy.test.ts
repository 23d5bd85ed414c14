import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { startProxy } from "../../extension/workspace/proxy.ts";
import { setEnvironment } from "../tools/loopback.ts";
import { serve, serveOutsideWorld } from "../tools/site.ts";

describe("the filtering proxy", () => {
  let site, outside, proxy, decision, asked, lookups, refusals;
  const start = (options = {}) =>
    startProxy({
      decide: (request) => (asked.push(request), decision),
      resolve: async (host) => (lookups.push(host), host === "inward.test" ? ["127.0.0.1"] : []),
      onRefusal: (refusal) => refusals.push(refusal),
      ...options,
    });
  beforeEach(async () => {
    [asked, lookups, refusals, decision] = [[], [], [], { allowsPrivate: true }];
    site = await serve(() => "Hello.");
    outside = await serveOutsideWorld();
    proxy = await start();
  });
  afterEach(async () => {
    await proxy.close();
    outside.close();
    site.close();
  });

  const request = (target, headers = "") =>
    `GET ${target} HTTP/1.1\r\nHost: site\r\nConnection: close\r\n${headers}\r\n`;
  function get(host, headers = "", socket = connect(proxy.port, "127.0.0.1")) {
    socket.write(request(`http://${host}:${site.port}/`, headers));
    return text(socket);
  }
  async function tunnel(host) {
    const socket = connect(proxy.port, "127.0.0.1");
    socket.write(`CONNECT ${host}:${site.port} HTTP/1.1\r\n\r\n`);
    await once(socket, "readable");
    const answer = String(socket.read());
    if (answer.startsWith("HTTP/1.1 200")) socket.write(request("/"));
    return answer + (await text(socket));
  }

  for (const [kind, send] of [
    ["a plain request", get],
    ["a tunnel", tunnel],
  ]) {
    it(`connects ${kind} to the address of its one lookup`, async () => {
      assert.match(await send("Inward.TEST."), /^HTTP\/1.1 200.*Hello\./s);
      assert.deepEqual(asked, [{ host: "inward.test", port: site.port, username: undefined }]);
      assert.deepEqual([lookups, outside.targets], [["inward.test"], []]);
    });

    it(`refuses ${kind} before any lookup, and says why`, async () => {
      decision = { refusal: "Not on the list." };
      assert.match(await send("inward.test"), /^HTTP\/1.1 403.*Not on the list\./s);
      assert.deepEqual(refusals, [{ ...asked[0], reason: "Not on the list." }]);
      assert.deepEqual([lookups, site.connections()], [[], 0]);
    });

    it(`refuses ${kind} to this machine however it is spelled, even after one was allowed`, async () => {
      await send("inward.test");
      decision = { allowsPrivate: false };
      const hosts = ["inward.test", "localhost", "127.0.0.1", "127.1", "0x7f000001", "[::ffff:127.0.0.1]"];
      for (const host of hosts) assert.match(await send(host), /^HTTP\/1.1 403.*private network/s, host);
      assert.deepEqual([refusals.length, site.connections()], [hosts.length, 1]);
    });

    it(`sends ${kind} on through the user's proxy, unless NO_PROXY names the host`, async () => {
      decision = { allowsPrivate: false };
      for (const [exceptions, isProxied] of [
        ["", true],
        ["ocs.test, docs.test:1, 127.0.0.0/8", true],
        ["*", false],
        ["other.test, DOCS.test", false],
        [".test", false],
        [`*.test:${site.port}`, false],
      ]) {
        const restore = setEnvironment({ no_proxy: exceptions });
        const answer = await send("docs.test").finally(restore);
        assert.match(answer, isProxied ? /Hello\./ : /^HTTP\/1.1 502.*docs\.test was not found/s, exceptions);
      }
      assert.deepEqual(outside.targets, [`docs.test:${site.port}`, `docs.test:${site.port}`]);
    });
  }

  it("asks for credentials if it needs a user name", async () => {
    await proxy.close();
    proxy = await start({ needsUsername: true });
    assert.match(await get("inward.test"), /^HTTP\/1.1 407.*proxy-authenticate: Basic/s);
    assert.match(await get("inward.test", `Proxy-Authorization: Basic ${btoa("job-7:x")}\r\n`), /Hello\./);
    assert.deepEqual(
      asked.map(({ username }) => username),
      ["job-7"],
    );
  });

  it("serves connections from another listening socket", async () => {
    const folder = mkdtempSync(join(tmpdir(), "ds4-proxy-"));
    const other = createServer({ pauseOnConnect: true }, proxy.accept).listen(join(folder, "socket"));
    try {
      await once(other, "listening");
      assert.match(await get("inward.test", "", connect(other.address())), /Hello\./);
    } finally {
      other.close();
      rmSync(folder, { recursive: true });
    }
  });

  for (const method of ["closeConnections", "close"])
    it(`ends open tunnels at ${method}`, async () => {
      const socket = connect(proxy.port, "127.0.0.1");
      socket.write(`CONNECT inward.test:${site.port} HTTP/1.1\r\n\r\n`);
      await once(socket, "data");
      await Promise.all([once(socket, "close"), proxy[method]()]);
      assert.equal(site.connections(), 1);
    });

  it("does not keep the process alive", async () => {
    const script = `const { startProxy } = await import("./extension/workspace/proxy.ts");
      console.log((await startProxy({})).port > 0);`;
    const flags = ["--import", "tsx", "--input-type=module", "--eval", script];
    assert.equal((await promisify(execFile)(process.execPath, flags)).stdout, "true\n");
  });
});
