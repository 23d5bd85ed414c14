import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { installationAt } from "../../extension/base/paths.ts";
import { CATALOGUE } from "../../extension/models/catalogue/catalogue.ts";
import { probeModels } from "../../extension/models/machine.ts";
import { findProgram } from "../../scripts/lib/programs.ts";
import { DIST, ROOT } from "../../scripts/lib/project.ts";
import { run } from "../../scripts/lib/run.ts";
import { hostTarget } from "../../scripts/lib/targets.ts";
import { BARE_ACCOUNT, startHub } from "../tools/hub.ts";
import { setEnvironment } from "../tools/loopback.ts";
import { hybridModel, plainModel, tinyModel, wideModel } from "../tools/models.ts";
import { describeWithPuppet, toolCalls } from "../tools/puppet.ts";
import { says, startScriptedServer } from "../tools/scripted-server.ts";
import { noticesOf, Terminal } from "../tools/terminal.ts";

const CLI = join(DIST, "cli.js");
const ANSWER = "\n</think>\n\nHello.";
const itWith = (needed, isHere) => (title, body) =>
  isHere ? it(title, body) : it.skip(`${title} (skipped: needs ${needed})`, body);

describeWithPuppet("loading a model", () => {
  let terminal, model, restore;
  beforeEach(async () => {
    terminal = await Terminal.open({ model: (model = await plainModel()) });
    restore = setEnvironment({
      ...BARE_ACCOUNT,
      HOME: terminal.workspace,
      HF_ENDPOINT: undefined,
      DS4_LOCK_FILE: join(terminal.workspace, "ds4.lock"),
    });
    terminal.script(() => ANSWER);
  });
  afterEach(() => (restore(), terminal.close()));

  /** A copy of the built product, whose engine holds links to only those files that `keeps`. */
  function productWith(keeps) {
    const dist = join(terminal.workspace, "dist");
    cpSync(DIST, dist, { recursive: true, filter: (path) => !/\/(bin|engine|webview)$|\.map$/.test(path) });
    writeFileSync(join(dist, "package.json"), '{"type": "module"}');
    symlinkSync(join(DIST, "bin"), join(dist, "bin"));
    for (const name of readdirSync(join(DIST, "engine")).filter(keeps)) {
      terminal.write("dist/engine/.keep", "");
      symlinkSync(join(DIST, "engine", name), join(dist, "engine", name));
    }
    return (...args) =>
      run(process.execPath, [join(dist, "cli.js"), ...args], { env: terminal.env, cwd: terminal.workspace });
  }

  it("refuses one that will not fit, with the numbers, and offers the ds4-server that holds the memory", async () => {
    const ds4 = spawn(process.execPath, ["-e", "process.stdin.resume()", "--", "--port", "8123"], {
      argv0: "./ds4-server",
    });
    terminal.write("ds4.lock", `${ds4.pid}\n`);
    const tooLarge = { model: await wideModel(), args: ["--ctx", "2000000"] };
    const held = await terminal.turn("Hi.", tooLarge).finally(() => ds4.kill());
    assert.match(
      held.stderr,
      /does not fit in memory\. With .* of weights, and 1,9\d\d.* GiB for a context of 2,000,000 tokens, it needs .* is free/,
    );
    assert.match(held.stderr, /ds4-server \(process \d+\) is holding .* http:\/\/127\.0\.0\.1:8123\/v1/);
    assert.deepEqual(held.passes, []);

    terminal.write("ds4.lock", `${process.pid}\n`);
    assert.doesNotMatch((await terminal.turn("Hi.", tooLarge)).stderr, /holding/);
  });

  it("names an architecture that the engine lacks, and the way round it", async () => {
    terminal.write(
      "new.gguf",
      Buffer.from(readFileSync(model, "latin1").replaceAll("qwen3", "qwen9"), "latin1"),
    );
    assert.match(
      (await terminal.turn("Hi.", { model: "new.gguf" })).stderr,
      /architecture, qwen9\. Run it in a server/,
    );
  });

  itWith("a target that ships the Vulkan plug-in", hostTarget().engine?.vulkan)(
    "says why a GPU plug-in did not load",
    async () => {
      const product = productWith((name) => !/vulkan|cuda/.test(name));
      terminal.write("dist/engine/libggml-vulkan.so", "damaged ".repeat(100));
      const events = await product("-p", "Hi.", "--model", model, "--gpu-layers", "99", "--json");
      assert.match(events, /Running on the CPU\..* The Vulkan plug-in did not load: .*invalid ELF header/);
      assert.match(events, /Hello\./);
    },
  );

  it("works with a server, and says so, in a build without an engine", async () => {
    const product = productWith(() => false);
    await assert.rejects(product("-p", "Hi.", "--model", model), /has no engine, and works with a server/);
    const server = await startScriptedServer();
    server.script(says("Served."));
    assert.match(
      await product("-p", "Hi.", "--endpoint", server.url, "--model", "any").finally(server.close),
      /Served\./,
    );
  });

  it("knows each model's levels of thinking", async () => {
    const facts = await probeModels(installationAt(DIST), [await tinyModel(), await hybridModel(), CLI]);
    assert.deepEqual(facts, [
      { thinkingLevels: ["off", "on", "max"] },
      { thinkingLevels: ["off", "on"] },
      null,
    ]);
  });

  it("tells what the highest level of thinking costs a session under way", async () => {
    terminal.script(() => "</think>Hello.");
    const { session } = await terminal.turn("Hi.", { model: await tinyModel() });
    const deeper = await terminal.turn("Think.", {
      model: await tinyModel(),
      session,
      args: ["--think", "max"],
    });
    assert.match(noticesOf(deeper), /again, because the level of thinking has changed: [\d,]+ tokens/);
    assert.match(terminal.contexts.at(-1), /Reasoning Effort: Absolute maximum/);
  });

  describe("from the hub", () => {
    let hub;
    beforeEach(async () => {
      const bytes = readFileSync(model);
      hub = await startHub(Object.fromEntries(CATALOGUE.map(({ file }) => [`${file}.gguf`, bytes])));
      process.env.HF_ENDPOINT = hub.url;
    });
    afterEach(() => hub.close());

    it("downloads nothing unasked, and then uses what it was told to download", async () => {
      const unasked = await terminal.run(["-p", "Hi.", "--yes"]);
      assert.deepEqual([unasked.status, hub.requests], [1, []]);
      const [, id] = /ds4-code download (\S+) --yes/.exec(unasked.stderr);
      assert.match((await terminal.run(["models"])).stdout, new RegExp(`^\\* ${id} .*tokens a second`, "m"));

      assert.equal((await terminal.run(["download", "--yes"])).status, 0);
      assert.equal((await terminal.run(["-p", "Hi."])).stdout, "Hello.\n");
      assert.equal(hub.transfers.length, 1);
    });

    itWith("script, for a terminal", findProgram("script"))("asks at a terminal", async () => {
      const command = `"${process.execPath}" "${CLI}" -p Hi.`;
      const answer = (word) =>
        run("sh", ["-c", `echo ${word} | script -qc "$0" /dev/null`, command], {
          env: terminal.env,
          cwd: terminal.workspace,
        });
      assert.match(await answer("n"), /Download .* GiB, from .*\[y\/N\].*Nothing was downloaded/s);
      assert.deepEqual(hub.requests, []);
      assert.match(await answer("y"), /Hello\./);
    });
  });

  itWith("strace", findProgram("strace"))("opens no network connection in a whole conversation", async () => {
    const log = join(terminal.home, "..", "calls");
    async function traced(script) {
      const options = ["-f", "--seccomp-bpf", "-qq", "-e", "trace=socket,execve", "-s", "200", "-o", log];
      await run("strace", [...options, "sh", "-ec", script, process.execPath, CLI], {
        env: terminal.env,
        cwd: terminal.workspace,
      });
      return readFileSync(log, "utf8");
    }
    terminal.write("a.c", "int count = 10;\n");
    terminal.script(
      `</think>${toolCalls(["search", { query: "count" }], ["read", { path: "a.c" }])}`,
      `</think>${toolCalls(["edit", { path: "a.c", changes: "@1:tk\nint count = 11;" }])}`,
      "</think>Done.",
    );
    const local = await traced(
      `"$0" "$1" models; "$0" "$1" -p Edit. --model "${await tinyModel()}"; "$0" "$1" stop`,
    );
    assert.equal(terminal.read("a.c"), "int count = 11;\n");
    assert.match(local, /execve.*worker\.js/);
    assert.deepEqual([...new Set(local.match(/(?<=socket\()\w+/g))], ["AF_UNIX"]);

    // The same trace does show a connection where there is one.
    const server = await startScriptedServer();
    server.script(says("Served."));
    assert.match(
      await traced(`"$0" "$1" -p Hi. --endpoint ${server.url} --model any`).finally(server.close),
      /socket\(AF_INET/,
    );
  });
});

describe("the Vulkan plug-in", () => {
  const driver = "/usr/share/vulkan/icd.d/lvp_icd.x86_64.json";

  itWith("Mesa's software driver", existsSync(driver))(
    "runs a model, and agrees with the CPU",
    async function () {
      this.timeout(180_000);
      // llama.cpp passes over a software driver unless it is named.
      const env = {
        ...process.env,
        VK_ICD_FILENAMES: driver,
        GGML_VK_VISIBLE_DEVICES: "0",
        CUDA_VISIBLE_DEVICES: "",
      };
      const output = await run(
        process.execPath,
        ["--import", "tsx", "test/tools/compare-devices.ts", await plainModel()],
        { env, cwd: ROOT },
      );
      const { devices, agreement, unrelated, identical } = JSON.parse(output);
      assert.deepEqual([devices, identical], [["CPU", "Vulkan"], false]);
      assert.ok(agreement > 0.9999 && unrelated < 0.9, output);
    },
  );
});
