import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { GIB } from "../../extension/base/bytes.ts";
import { CATALOGUE } from "../../extension/models/catalogue/catalogue.ts";
import {
  downloadFolder,
  downloadSize,
  planDownload,
} from "../../extension/models/catalogue/download-plan.ts";
import {
  discardDownload,
  findUnfinishedDownloads,
  unfinishedBytes,
} from "../../extension/models/catalogue/download-state.ts";
import { downloadModel } from "../../extension/models/catalogue/download.ts";
import { findInstalledModels } from "../../extension/models/catalogue/installed-models.ts";
import { drafterOf, identifyModel, readContents } from "../../extension/worker/shared/model-file.ts";
import { BARE_ACCOUNT, startHub } from "../tools/hub.ts";
import { setEnvironment } from "../tools/loopback.ts";
import { tensor, text, u32, under, writeRandomModel } from "../tools/random-model/gguf.ts";
import { F32 } from "../tools/random-model/weights.ts";

const [v4, largeV4, qwen] = ["v4-flash", "v4-flash-q4", "qwen3.5-9b"].map((id) =>
  CATALOGUE.find((entry) => entry.id === id),
);
const [MODEL, LARGE_MODEL, DRAFTER, QWEN] = [v4, largeV4, v4.drafter, qwen].map(({ file }) => `${file}.gguf`);
const FILES = Object.fromEntries(
  [MODEL, LARGE_MODEL, DRAFTER, QWEN].map((name) => [name, randomBytes(200_000)]),
);

describe("a drafter's file", () => {
  let home, hub, restore;
  beforeEach(async () => {
    home = realpathSync(mkdtempSync(join(tmpdir(), "ds4-")));
    hub = await startHub({ ...FILES });
    restore = setEnvironment({ ...BARE_ACCOUNT, HOME: home, HF_ENDPOINT: hub.url });
  });
  afterEach(() => {
    restore();
    hub.close();
    rmSync(home, { recursive: true });
  });

  function write(name, content = "GGUF") {
    const path = join(home, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    return path;
  }
  /** Writes a GGUF file that declares 4 layers. */
  async function writeGguf(name, architecture, { tensors = 8, mtpLayers = 0 } = {}) {
    const path = write(name);
    await writeRandomModel(path, {
      metadata: {
        "general.architecture": text(architecture),
        ...under(architecture, {
          block_count: u32(4),
          ...(mtpLayers && { nextn_predict_layers: u32(mtpLayers) }),
        }),
      },
      tensors: Array.from({ length: tensors }, (_, index) => tensor(`t${index}`, F32, [1])),
    });
    return path;
  }
  /** Plans for a machine that has little memory free, as when the model is loaded. */
  const plan = async (entry, gibibytes = 256) =>
    planDownload(home, entry, {
      memory: { total: gibibytes * GIB, free: GIB, isLimited: false },
      gpus: [],
      installed: await findInstalledModels(home),
    });
  const fetch = (download, options) =>
    downloadModel(download, { home, signal: new AbortController().signal, onProgress() {}, ...options });
  async function pauseAt(download, bytes) {
    const pause = new AbortController();
    hub.manners.breaks = bytes < 200_000 ? { after: bytes, by: "hanging" } : undefined;
    await fetch(download, { signal: pause.signal, onProgress: ({ done }) => done >= bytes && pause.abort() });
    hub.manners.breaks = undefined;
  }
  const downloaded = () => readdirSync(downloadFolder(home, v4)).sort();

  describe("is paired", () => {
    it("with the model that it is named after, in shards too, and with no other", async () => {
      const drafter = write("dspark-Mine-Q4.gguf");
      const names = ["Mine-Q4", "Mine-Q4-00001-of-00002", "Mine", "Mine-Q4-tuned", "other/Mine-Q4"];
      assert.deepEqual(await Promise.all(names.map((name) => drafterOf(write(`${name}.gguf`)))), [
        drafter,
        drafter,
        undefined,
        undefined,
        undefined,
      ]);
    });

    it("with the catalogue's V4 Flash, also behind a link, but not with another checkpoint", async () => {
      const drafter = write(`gguf/${DRAFTER}`);
      symlinkSync(write(`gguf/${MODEL}`), join(home, "ds4flash.gguf"));
      for (const path of [
        join(home, "ds4flash.gguf"),
        join(home, "gguf", MODEL),
        write(`gguf/${LARGE_MODEL}`),
      ])
        assert.equal(await drafterOf(path), drafter);
      for (const name of [MODEL.replace("-0731", ""), MODEL.replace("Flash", "Flash-Tuned"), QWEN])
        assert.equal(await drafterOf(write(`gguf/${name}`)), undefined);
    });
  });

  describe("is no model", () => {
    it("under any name, be it DSpark or an MTP head alone", async () => {
      const drafters = [
        await writeGguf("models/a.gguf", "dflash"),
        await writeGguf("models/b.gguf", "qwen35", { mtpLayers: 1, tensors: 2 }),
      ];
      for (const path of drafters)
        await assert.rejects(identifyModel(path), /is a drafter, .* Choose that model's file/);
      assert.deepEqual(await findInstalledModels(home), []);
    });

    it("unlike a first shard without tensors, or a file that only declares a head", async () => {
      const shard = await writeGguf("a-00001-of-00002.gguf", "qwen35", { mtpLayers: 1, tensors: 0 });
      assert.equal(await readContents(shard), "model with MTP head");
      assert.equal(await readContents(await writeGguf("b.gguf", "deepseek4", { mtpLayers: 1 })), "model");
    });

    it("and a model that is cut short anywhere is not taken for one", async () => {
      const whole = readFileSync(await writeGguf("whole.gguf", "qwen35", { mtpLayers: 1 }));
      await fc.assert(
        fc.asyncProperty(fc.integer({ min: 4, max: 160 }), async (length) => {
          assert.match(await identifyModel(write("cut.gguf", whole.subarray(0, length))), /^[\da-f]{32}$/);
        }),
        { seed: 1 },
      );
    });
  });

  describe("is downloaded with its model", () => {
    it("only where both fit, and counts in the size", async () => {
      assert.equal(downloadSize(await plan(v4, 96)), v4.bytes);
      assert.equal(downloadSize(await plan(v4, 128)), v4.bytes + v4.drafter.bytes);
      await fetch(await plan(v4, 96));
      assert.deepEqual([downloaded(), await plan(v4, 96)], [[MODEL], undefined]);
    });

    it("from its own repository, and resumes after a restart", async () => {
      await pauseAt(await plan(v4), 50_000);
      const [unfinished, ...others] = await findUnfinishedDownloads(home);
      assert.deepEqual([others, await unfinishedBytes(home, unfinished)], [[], 50_000]);
      const path = await fetch(unfinished);
      assert.deepEqual(
        [readFileSync(path), readFileSync(await drafterOf(path))],
        [FILES[MODEL], FILES[DRAFTER]],
      );
      assert.deepEqual(
        hub.requests
          .filter(({ range }) => range)
          .map(({ path, range }) => `${path} ${range}`)
          .slice(1),
        [
          `/${v4.drafter.repository}/resolve/main/${DRAFTER} bytes=50000-`,
          `/${v4.repository}/resolve/main/${MODEL} bytes=0-`,
        ],
      );
      assert.deepEqual(
        (await findInstalledModels(home)).map(({ name, hasDrafter }) => [name, hasDrafter]),
        [[v4.file, true]],
      );
      assert.deepEqual([await plan(v4), await findUnfinishedDownloads(home)], [undefined, []]);
    });

    it("and deleted if its checksum is wrong", async () => {
      await pauseAt(await plan(v4), 50_000);
      writeFileSync(join(downloadFolder(home, v4), downloaded().at(-1)), randomBytes(50_000));
      await assert.rejects(fetch(await plan(v4)), /^Error: dspark-.* does not match the checksum/);
      assert.equal(
        downloaded().some((name) => name.startsWith("dspark")),
        false,
      );
    });

    it("if the disk has room for both", async () => {
      hub.manners.size = 2 ** 50;
      await assert.rejects(fetch(await plan(v4)), /the download needs 2,097,152\.5 GiB/);
    });

    it("unless the hub lacks it", async () => {
      hub.manners.files = { [MODEL]: FILES[MODEL] };
      await fetch(await plan(v4));
      assert.deepEqual(downloaded(), [MODEL]);
      await assert.rejects(fetch(await plan(v4)), /does not list dspark-/);
    });

    it("and discarded with it", async () => {
      await pauseAt(await plan(v4), 200_001);
      assert.ok(downloaded().includes(DRAFTER));
      await discardDownload(home, (await findUnfinishedDownloads(home))[0]);
      assert.deepEqual(downloaded(), []);
    });

    it("once for two models, and stays while one of them is here", async () => {
      const large = await plan(largeV4);
      await pauseAt(large, 50_000);
      await fetch(await plan(v4));
      assert.equal(downloadSize(await plan(largeV4)), largeV4.bytes);
      await discardDownload(home, large);
      assert.deepEqual(downloaded(), [MODEL, DRAFTER]);
    });
  });

  describe("is offered for a model that is here", () => {
    it("alone, to be saved beside it, and discarding it spares the model", async () => {
      const model = write(`src/ds4/gguf/${MODEL}`);
      assert.equal(await plan(v4, 96), undefined);
      const download = await plan(v4);
      assert.equal(downloadSize(download), v4.drafter.bytes);
      await pauseAt(download, 50_000);
      assert.deepEqual(await findUnfinishedDownloads(home), [download]);
      await discardDownload(home, download);
      assert.deepEqual(readdirSync(dirname(model)), [MODEL]);

      assert.equal(await fetch(download), model);
      assert.deepEqual([readFileSync(await drafterOf(model)), await plan(v4)], [FILES[DRAFTER], undefined]);
    });

    it("but not for an earlier checkpoint of it", async () => {
      write(`src/ds4/gguf/${MODEL.replace("-0731", "")}`);
      assert.deepEqual(await plan(v4), { ...v4, withDrafter: v4.drafter });
    });

    it("as the file with an MTP head, which leaves the one without in place", async () => {
      const old = await writeGguf(`models/${qwen.repositoryWithoutMtp}/${QWEN}`, "qwen35");
      const path = await fetch(await plan(qwen));
      assert.deepEqual(
        (await findInstalledModels(home)).map((model) => model.path),
        [path, old],
      );
      assert.equal(await plan(qwen), undefined);
    });

    it("unless another program's copy has the head", async () => {
      await writeGguf(`.lmstudio/models/maker/model/${QWEN}`, "qwen35", { mtpLayers: 1 });
      assert.equal(await plan(qwen), undefined);
    });

    it("and a paused download of the file without a head still resumes", async () => {
      await pauseAt({ ...qwen, repository: qwen.repositoryWithoutMtp }, 50_000);
      const path = await fetch((await findUnfinishedDownloads(home))[0]);
      assert.equal(path, join(home, "models", qwen.repositoryWithoutMtp, QWEN));
      assert.equal(hub.transfers.at(-1).range, "bytes=50000-");
    });
  });
});
