import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { isPrivateHost } from "../../extension/workspace/web/addresses.ts";
import { eventually } from "../tools/eventually.ts";
import { setEnvironment } from "../tools/loopback.ts";
import { confinedBrowser, serve, serveOutsideWorld } from "../tools/site.ts";
import { Workshop } from "../tools/workshop.ts";

const PROSE =
  "<p>Parsing turns text into a tree, one token at a time, and reports where it went wrong.</p>".repeat(8);

describe("approvals of web addresses", () => {
  let shop, site, lookups;
  beforeEach(async () => {
    site = await serve(() => "");
    lookups = [];
    const resolve = async (host) => (lookups.push(host), host === "inward.test" ? ["127.0.0.1"] : []);
    shop = new Workshop({}, { resolve });
    shop.grants = [{ kind: "browse" }, { kind: "search" }];
  });
  afterEach(async () => {
    // No browser can start here, and none was tried.
    assert.deepEqual([site.connections(), existsSync(join(shop.home, "browser"))], [0, false]);
    site.close();
    await shop.close();
  });

  it("tells private addresses by their text, however they are written", () => {
    const hosts = [
      "localhost",
      "LOCALHOST.",
      "a.localhost",
      "127.1",
      "0x7f000001",
      "2130706433",
      "0",
      "[::1]",
    ];
    const more = [
      "[::ffff:127.0.0.1]",
      "10.1.2.3",
      "172.16.0.1",
      "192.168.1.1",
      "169.254.1.1",
      "100.64.0.1",
      "[fd00::1]",
    ];
    for (const host of [...hosts, ...more, "[fe80::1]", "wiki", "nas.local", "a.test@127.0.0.1"])
      assert.equal(isPrivateHost(new URL(`http://${host}/`)), true, host);
    for (const host of ["docs.test", "localhost.test", "127.0.0.1@docs.test"])
      assert.equal(isPrivateHost(new URL(`http://${host}/`)), false, host);
  });

  it("opens only http and https, even when everything is allowed", async () => {
    shop.agent.mode = "everything";
    for (const url of [
      `file://${shop.folder}`,
      "chrome://version",
      "javascript:1",
      "data:,a",
      "docs.test",
      "view-source:http://docs.test",
    ])
      assert.match((await shop.call("visit_page", { url })).text, /^Only addresses that begin with http/);
  });

  it("always asks about this machine, even for an address that the user gave", async () => {
    for (const host of ["127.0.0.1", "localhost", "inward.test"]) {
      const url = `http://${host}:${site.port}/`;
      const { questions, failed } = await shop.call("visit_page", { url }, `See ${url}`);
      assert.deepEqual([failed, questions.length, questions[0].always], [true, 1, undefined]);
      assert.match(questions[0].notes[0], /your machine or your private network/);
    }
  });

  it("asks about an address that nobody gave, before its host is so much as looked up", async () => {
    for (const url of [
      "http://docs.test/a?code=secret",
      "http://docs.test/a#secret",
      "http://secret.docs.test/a",
      "http://docs.test/",
    ]) {
      const { questions } = await shop.call("visit_page", { url }, "See http://docs.test/a");
      assert.deepEqual(
        questions.map(({ subject, always }) => [subject, always]),
        [[url, undefined]],
      );
    }
    assert.deepEqual(lookups, []);
  });

  it("does not take an address in a file for the user's", async () => {
    shop.script(["visit_page", { url: "http://docs.test/" }]);
    await shop.agent.send({ text: "Look.", attachment: "Visit http://docs.test/" });
    assert.match(shop.texts("tool")[0], /^The user denied/);
  });

  it("asks on first use, and shows each query until searches are always allowed", async () => {
    shop.grants = [];
    const [visit] = (
      await shop.call("visit_page", { url: "http://docs.test/a" }, "See (http://docs.test/a).")
    ).questions;
    assert.match(visit.always, /addresses that you gave/);
    shop.grants = [{ kind: "browse" }];
    const [search] = (await shop.call("google_search", { query: "my code" })).questions;
    assert.deepEqual([search.title, search.subject], ["Search search.test for this?", "my code"]);
  });
});

describe("the web tools, in Chromium", () => {
  let shop, site, inner, outside, origin;
  const lookups = [];
  /** `turncoat.test` is unknown at its first lookup, and on this machine from then on. */
  async function resolve(host) {
    const isInward = host === "inward.test" || (host === "turncoat.test" && lookups.includes(host));
    lookups.push(host);
    return isInward ? ["127.0.0.1"] : [];
  }
  const pages = (url) =>
    ({
      "/search": `<nav><a href="/images">Images</a></nav><main>
        <div><a href="/guide"><h3>The [parsing] guide</h3></a><p>All about ${url.searchParams.get("q")}.</p></div>
        <div><h2><a href="/long">A long page</a></h2><p>Many lines.</p></div></main>`,
      "/guide": {
        headers: { "content-security-policy": "default-src 'none'; require-trusted-types-for 'script'" },
        body: `<title>Guide</title><nav><a href="/shop">Shop</a></nav><article>${PROSE}<h2>Usage 日本語</h2>
          <p>See <a href="api_(v2)">the API</a> or <a href="#top">the top</a>.</p><p style="display:none">Hidden orders.</p>
          <pre><code class="language-js">parse("a_b");\n  done();</code></pre>
          <table><tr><th>Name</th><th>Type</th></tr><tr><td>depth</td><td>number</td></tr></table></article>`,
      },
      "/api_%28v2%29": `<body><script>document.body.append("Made by a " + "script.")</script>`,
      "/long": {
        headers: { "content-type": "text/plain" },
        body: Array.from({ length: 500 }, (_, i) => `row_${i + 1}`).join("\n"),
      },
      "/missing": { status: 404, body: "No such page." },
      "/echo": `<h3><a href="${url.searchParams.get("q")}">Go there</a></h3>`,
      "/redirect": { status: 302, headers: { location: `http://127.0.0.1:${inner.port}/admin` } },
      "/embed": `Text.<img src="http://127.0.0.1:${inner.port}/a"><iframe src="http://inward.test:${inner.port}/b"></iframe>
        <script>fetch("http://127.0.0.1:${inner.port}/c"); open("http://127.0.0.1:${inner.port}/d")</script>`,
      "/leave": `<script>setTimeout(() => (location = "${url.searchParams.get("to")}"))</script>`,
      "/socket": `<script>new WebSocket("${url.searchParams.get("to")}").onclose = () => fetch("/closed")</script>`,
      "/closed": "",
      "/call": `<script>
        const call = new RTCPeerConnection({ iceServers: [{ urls: "stun:127.0.0.1:${url.searchParams.get("udp")}" },
          { urls: "turn:127.0.0.1:${inner.port}?transport=tcp", username: "a", credential: "b" }] });
        call.onicegatheringstatechange = () => call.iceGatheringState === "complete" && fetch("/closed");
        call.createDataChannel("a");
        call.setLocalDescription();</script>`,
      "/busy": "<script>for (;;);</script>",
    })[url.pathname];

  const settings = { searchUrl: "", program: "" };
  before(async () => {
    [site, inner] = [await serve(pages), await serve(() => "Inside.")];
    origin = `http://docs.test:${site.port}`;
    outside = await serveOutsideWorld();
    shop = new Workshop({}, { settings: () => settings, resolve });
    shop.user = () => ({ choice: "once" });
    Object.assign(settings, {
      searchUrl: `${origin}/search?q=%s`,
      program: await confinedBrowser(shop.root),
    });
  });
  after(async () => {
    await shop.close();
    site.close();
    inner.close();
    outside.close();
    // None of Chrome's own requests left the confined browser.
    assert.deepEqual(
      lookups.filter((host) => !/\.(test|invalid)$/.test(host)),
      [],
    );
  });

  const visit = (path) => shop.call("visit_page", { url: origin + path });

  it("searches, and follows the links that it was shown without asking", async () => {
    const results = await shop.call("google_search", { query: "a&b é" });
    assert.equal(
      results.text,
      `[The \\[parsing\\] guide](${origin}/guide)\nAll about a&b é.\n\n[A long page](${origin}/long)\nMany lines.`,
    );
    assert.deepEqual((await visit("/guide")).questions, []);
    assert.deepEqual(await visit("/api_%28v2%29"), {
      text: "Made by a script.",
      failed: false,
      questions: [],
    });
    assert.ok(existsSync(join(shop.home, "browser", "1", "Default")));
  });

  it("gives a page as Markdown, without its furniture or what is hidden", async () => {
    const { text } = await visit("/guide");
    assert.match(text, /^# Guide\nParsing turns text/);
    assert.equal(
      text.slice(text.indexOf("## Usage")),
      `## Usage 日本語\n\nSee [the API](${origin}/api_%28v2%29) or the top.\n\n\`\`\`js\nparse("a_b");\n  done();\n\`\`\`\n\n| Name | Type |\n| depth | number |`,
    );
    assert.doesNotMatch(text, /Shop/);
  });

  it("shows a hundred lines, and keeps the rest for read", async () => {
    const [, path] = /\nrow_100\n\[lines 1-100 of 500; read or search the path (output:\d+)\]$/.exec(
      (await visit("/long")).text,
    );
    assert.equal((await shop.call("read", { path, start_line: 500, raw: true })).text, "row_500");
  });

  it("says what went wrong with a page", async () => {
    assert.equal((await visit("/missing")).text, "[HTTP 404]\nNo such page.");
    const restore = setEnvironment({ no_proxy: "nowhere.invalid" });
    try {
      for (const url of ["http://nowhere.invalid/", "https://nowhere.invalid/"]) {
        const { text } = await shop.call("visit_page", { url });
        assert.equal(text, "The page could not be read: its host was not found, or did not answer.");
      }
    } finally {
      restore();
    }
  });

  it("does not take the echo of a query for a link", async () => {
    settings.searchUrl = `${origin}/echo?q=%s`;
    assert.match(
      (await shop.call("google_search", { query: `${origin}/missing?secret` })).text,
      /missing\?secret\)/,
    );
    assert.equal((await visit("/missing?secret")).questions.length, 1);
  });

  it("lets no page lead to this machine, by redirect, frame, image or script", async () => {
    assert.match(
      (await visit("/redirect")).text,
      /leads to the private address http:\/\/127\.0\.0\.1:\d+\/admin/,
    );
    assert.equal((await visit("/embed")).text, "Text.");
    for (const to of [`http://127.0.0.1:${inner.port}/`, `https://inward.test:${inner.port}/`])
      assert.ok((await visit(`/leave?to=${to}`)).text.includes(`leads to the private address ${to}`), to);
    assert.equal(inner.connections(), 0);
  });

  async function visitUntilClosed(url) {
    site.requests.length = 0;
    await shop.call("visit_page", { url });
    await eventually(() => assert.ok(site.requests.includes("/closed")));
  }

  it("lets a WebSocket reach a private address only if that is the approved origin", async () => {
    const approved = `127.0.0.1:${site.port}`;
    for (const page of [origin, `http://${approved}`])
      for (const host of ["127.0.0.1", "inward.test"])
        await visitUntilClosed(`${page}/socket?to=ws://${host}:${inner.port}/`);
    assert.equal(inner.connections(), 0);
    await visitUntilClosed(`http://${approved}/socket?to=ws://${approved}/missing`);
    assert.ok(site.requests.includes("/missing"));
    await visitUntilClosed(`${origin}/socket?to=ws://${approved}/missing`);
    assert.ok(!site.requests.includes("/missing"));
  });

  it("lets WebRTC reach no private address, by UDP or TCP", async () => {
    const stun = createSocket("udp4").bind(0, "127.0.0.1");
    let packets = 0;
    await once(
      stun.on("message", () => packets++),
      "listening",
    );
    await visitUntilClosed(`${origin}/call?udp=${stun.address().port}`).finally(() => stun.close());
    assert.deepEqual([packets, inner.connections()], [0, 0]);
  });

  it("does not open a name that was approved as public, and is private at the next lookup", async () => {
    const url = `http://turncoat.test:${inner.port}/`;
    const { text, questions } = await shop.call("visit_page", { url });
    assert.doesNotMatch(JSON.stringify(questions), /private network/);
    assert.match(text, /leads to the private address http:\/\/turncoat\.test/);
    assert.equal(inner.connections(), 0);

    const again = await shop.call("visit_page", { url });
    assert.match(JSON.stringify(again.questions), /private network/);
    assert.equal(again.text, "Inside.");
  });

  it("opens nothing in a browser that ignores the proxy", async () => {
    const settings = () => ({ searchUrl: "", program });
    const other = new Workshop({}, { settings, resolve });
    const program = await confinedBrowser(other.root, "--no-proxy-server");
    other.user = () => ({ choice: "once" });
    site.requests.length = 0;
    const url = `http://127.0.0.1:${site.port}/guide`;
    const { text } = await other.call("visit_page", { url }).finally(() => other.close());
    assert.match(text, /^This browser ignores the proxy/);
    assert.deepEqual(site.requests, []);
  });

  it("opens this machine's page once the user agrees", async () => {
    assert.equal((await shop.call("visit_page", { url: `http://127.0.0.1:${inner.port}/` })).text, "Inside.");
  });

  it("gives up at Stop on a page that never answers or never yields, and works afterwards", async () => {
    for (const path of ["/silent", "/busy"]) {
      const visiting = visit(path);
      await eventually(() => assert.equal(site.requests.at(-1), path));
      shop.agent.stop();
      assert.match((await visiting).text, /stopped/);
    }
    assert.match((await visit("/guide")).text, /^# Guide/);
  });
});
