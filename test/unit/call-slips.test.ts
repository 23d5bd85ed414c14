// What real models and their servers get wrong in calls and replies.
import assert from "node:assert/strict";
import { grantsFor } from "../../extension/agent/approvals/permissions.ts";
import { CATALOGUE } from "../../extension/models/catalogue/catalogue.ts";
import { profileOf } from "../../extension/models/catalogue/profiles.ts";
import { EndpointModel } from "../../extension/models/endpoint/endpoint-model.ts";
import { anchor, numberedLines, replacing } from "../tools/caller.ts";
import { callDeltas, says, startScriptedServer, streams } from "../tools/scripted-server.ts";
import { Workshop } from "../tools/workshop.ts";

const READ = ["read", { path: "a.js" }];
const rowsOf = (text) => [...text.matchAll(/^(\d+):/gm)].map(([, number]) => Number(number));

describe("a model that slips", () => {
  let shop;
  beforeEach(() => (shop = new Workshop({ "a.js": numberedLines(20), "config.js": "port = 1;\n" })));
  afterEach(() => shop.close());

  describe("has its arguments taken as meant:", () => {
    for (const [name, values, lines] of [
      ["read", { path: "a.js", start_line: "2", max_lines: " 2" }, [2, 3]],
      ["read", { path: "a.js", start_line: 19, whole: "True", raw: "false", max_lines: null }, [19, 20]],
      ["read", { path: "a.js", start_line: 19, max_lines: "None", raw: "" }, [19, 20]],
      ["read", { path: "a.js", start_line: 10, end_line: 12 }, [10, 11, 12]],
      ["read", { filePath: "a.js", offset: 10, limit: 2 }, [10, 11]],
      ["read", { path: "a.js:10-12" }, [10, 11, 12]],
      ["read", { path: "a.js#L19" }, [19, 20]],
      ["read", { arguments: '{"path": "a.js", "endLine": "2"}' }, [1, 2]],
      ["functions.Read_file", { input: { path: "a.js", max_lines: 1 } }, [1]],
      ["search", { query: 17, path: "", glob: null }, [17]],
      ["search", { pattern: "^line 2$", mode: "Regex" }, [2]],
    ]) {
      it(`${name} ${JSON.stringify(values)}`, async () =>
        assert.deepEqual(rowsOf((await shop.call(name, values)).text), lines));
    }

    it("but not two values for one parameter, or an option that it made up", async () => {
      assert.match((await shop.call("read", { path: "a.js", file: "config.js" })).text, /"file".*Call it as/);
      assert.match((await shop.call("delete", { path: "a.js", dry_run: true })).text, /"dry_run"/);
    });
  });

  describe("is told of a call in its text, which never runs:", () => {
    const json = '{"name": "delete", "arguments": {"path": "a.js"}}';
    for (const [form, reply] of Object.entries({
      "without its wrapper": "<function=delete>\n<parameter=path>\na.js\n</parameter>\n</function>",
      "as fenced JSON": `I will delete it.\n\`\`\`json\n${json}\n\`\`\``,
      "left by a server": `<tool_call>\n${json}\n</tool_call>`,
      "in DSML": '<｜DSML｜invoke name="delete">\n<｜DSML｜parameter name="path" string="true">a.js',
      "in another agent's XML": "<delete>\n<path>a.js</path>\n</delete>",
      "as a function call": 'delete(path="a.js")',
      "in Mistral's form": '[TOOL_CALLS]delete[ARGS]{"path": "a.js"}',
      "in its reasoning": { reasoning: `So:\n<tool_call>\n${json}\n</tool_call>`, text: "Deleting." },
    })) {
      it(form, async () => {
        assert.equal((await shop.turn("Go.", reply, READ)).outcome, "finished");
        assert.match(shop.texts("note").join(), /written as text/);
        assert.deepEqual([shop.has("a.js"), shop.texts("tool").length], [true, 1]);
      });
    }

    it("and the user is told if it goes on", async () => {
      assert.match((await shop.turn("Go.", ...Array(9).fill(json))).message, /writes its calls as text/);
      assert.equal(shop.requests.length, 3);
    });
  });

  for (const reply of [
    "",
    { reasoning: "I should read it." },
    "Next I run the tests:",
    "Let's run the tests.",
    "Running the tests now...",
    "接下来我运行测试：",
    "That is in a.js. Let me check a.js now.",
  ]) {
    it(`is asked once to go on after ${JSON.stringify(reply)}, and then the user is told`, async () => {
      assert.equal((await shop.turn("Go.", reply, READ, reply, "Done.")).outcome, "finished");
      assert.match((await shop.turn("Go.", reply, reply)).message, /^Stopped: the model/);
      assert.deepEqual([shop.texts("note").length, shop.requests.length], [3, 6]);
    });
  }

  for (const answer of [
    "Done. Let me know if you want more.",
    "I'll update the docs if you agree.",
    "Understood. I'll run the tests before each commit.",
    "Let me be clear that nothing was changed.",
    '```json\n{"name": "edit", "path": "/posts/:id/edit"}\n```',
    "It is fixed:\n\n- a\n- b",
    'Use `read(path="a")` for that.',
    "The signature is:\n```ts\nsearch(query: string): Hit[]\n```",
    '```json\n{"name": "my-app", "scripts": {"list": "ls"}}\n```',
    {
      reasoning: 'I could send {"name": "read", "arguments": {"path": "a"}}, but there is no need.',
      text: "It is 4.",
    },
  ]) {
    it(`is left alone after ${JSON.stringify(answer)}`, async () => {
      await shop.turn("Go.", answer);
      assert.deepEqual(shop.texts("note"), []);
    });
  }

  it("is reminded once of an edit that it takes for made", async () => {
    const end = await shop.turn(
      "Go.",
      READ,
      ["edit", { path: "a.js", changes: "@2:zz\nx" }],
      "Done.",
      "It is not made.",
    );
    assert.deepEqual([end.outcome, shop.requests.length], ["finished", 4]);
    assert.match(shop.texts("note").join(), /^Your last edit of a\.js was not made/);
  });

  it("has one of nine copies of a call run, but a test again after an edit", async () => {
    shop.agent.mode = "everything";
    const count = ["bash", { command: "echo x >> count" }];
    await shop.turn("Go.", Array(9).fill(count));
    assert.equal(shop.read("count"), "x\n");
    assert.match(shop.texts("tool")[8], /already made the same call/);
    await shop.turn("Go.", [count, ["write", { path: "b.txt", content: "b" }], count]);
    assert.equal(shop.read("count"), "x\nx\nx\n");
  });

  for (const status of ["true", "false"]) {
    it(`may run one command twelve times that has new output each time, and ends in ${status}`, async () => {
      shop.grants = grantsFor(["cat", status]);
      const poll = (_, index) => () => (
        shop.write("log", `${index} done`),
        ["bash", { command: `cat log; ${status}` }]
      );
      assert.equal((await shop.turn("Go.", ...Array.from({ length: 12 }, poll))).outcome, "finished");
      assert.deepEqual([shop.texts("tool").length, shop.texts("note")], [12, []]);
    });
  }

  describe("is given its next step:", () => {
    it("the name without its brackets, and its edit is kept for that file", async () => {
      await shop.call("read", { path: "config.js" });
      const { text } = await shop.call("edit", {
        path: "<config.js>",
        changes: `@${anchor(1, "port = 1;")}\nport = 2;`,
      });
      assert.equal(text, "<config.js> does not exist. Did you mean config.js?");
      await shop.call("edit", { path: "config.js", changes: "@again" });
      assert.equal(shop.read("config.js"), "port = 2;\n");
    });

    it("the end of a file that it reads past", async () => {
      assert.match(
        (await shop.call("read", { path: "config.js", start_line: 15 })).text,
        /ends at line 1.*\n1:.. port = 1;$/,
      );
    });

    it("the lines of a file that it guessed at", async () => {
      shop.editMode = "replace";
      assert.match(
        (await shop.call("edit", { path: "config.js", old: "PORT: 80", new: "x" })).text,
        /not found.*\n1 port = 1;$/s,
      );
    });
  });

  it("may break a file with one replacement, if its next ones mend it", async () => {
    shop.editMode = "replace";
    const edit = (old, text) => ["edit", { path: "config.js", old, new: text }];
    await shop.turn("Go.", [edit("port", "if (a) {\nport"), edit("1;", "1;\n)")]);
    assert.equal(shop.read("config.js"), "port = 1;\n");
    await shop.turn("Go.", [edit("port", "if (a) {\nport"), edit("1;", "1;\n}")]);
    assert.equal(shop.read("config.js"), "if (a) {\nport = 1;\n}\n");
  });

  it("is not stopped early in an edit that may be one it has made", async () => {
    const model = shop.caller("replace");
    await model.must("edit", { path: "config.js", old: "= 1", new: "= 2" });
    assert.equal(await model.validatePartial("edit", { path: "config.js", old: "= 1", new: "=" }), undefined);
  });

  describe("and is small", () => {
    beforeEach(() => Object.assign(shop, { isSmallModel: true, editMode: "replace" }));
    const edit = (text) => ["edit", { path: "config.js", old: "port = 1;", new: text }];

    it("is known by its name", () => {
      const small = ["/m/SmolLM2-1.7B-Instruct-Q8_0.gguf", "qwen3:0.6b", "SmolLM2-360M"];
      const others = [
        "/1b/ds4flash.gguf",
        "Qwen3.6-35B-A2B",
        "Mixtral-8x1B",
        "Qwen2.5-Instruct-1M",
        "",
        ...CATALOGUE.map(({ file }) => file),
      ];
      assert.deepEqual(
        [...small, ...others].filter((name) => profileOf(name).editMode === "replace"),
        small,
      );
    });

    it("gets few tools, and the files that the prompt names but none that would ask", async () => {
      shop.write("secrets.yaml", "key: hidden\n");
      await shop.turn("Copy secrets.yaml to config.js, e.g. by hand.");
      const [{ tools, messages }] = shop.requests;
      assert.deepEqual(
        tools.map(({ name }) => name),
        ["read", "search", "edit", "write"],
      );
      assert.deepEqual(
        [messages[0].labels, messages[0].attachment],
        [["config.js"], "The file config.js:\n```\nport = 1;\n```"],
      );
    });

    it("is not offered to overrule a doubt, and is finished with its first good edit", async () => {
      const end = await shop.turn(
        "Go.",
        edit("port = (2;"),
        edit("@again"),
        edit("port = 2;"),
        edit("never"),
      );
      assert.doesNotMatch(shop.texts("tool")[0], /@again/);
      await shop.reopen();
      assert.deepEqual(
        [end.outcome, shop.agent.session.isUnfinished, shop.requests.length],
        ["finished", false, 3],
      );
      assert.equal(shop.read("config.js"), "port = 2;\n");
    });
  });

  describe("on a server", () => {
    let server;
    beforeEach(async () => {
      server = await startScriptedServer();
      Object.assign(shop.environment, {
        model: new EndpointModel({ endpoint: server.url, model: "scripted", contextSize: 0 }),
      });
    });
    afterEach(() => server.close());
    const turn = (...answers) => (server.script(...answers, says("Done.")), shop.agent.send({ text: "Go." }));
    const WRITE = { path: "b.txt", content: "b\n" };

    for (const [what, answer] of Object.entries({
      "its arguments are an object": streams([
        { tool_calls: [{ index: 0, id: "a", function: { name: "write", arguments: WRITE } }] },
      ]),
      "the stream ends with no reason": streams(callDeltas("write", WRITE), { finish: null }),
    })) {
      it(`has its call run though ${what}`, async () => {
        assert.equal((await turn(answer)).outcome, "finished");
        assert.deepEqual([shop.read("b.txt"), server.requests.length], ["b\n", 2]);
      });
    }

    it("is stopped in paragraphs that repeat, told so, and stopped for good the second time", async () => {
      const paragraphs = Array.from(
        { length: 90 },
        (_, index) => `thought ${index}${index % 45 === 44 ? ".\n\n" : ", "}`,
      ).join("");
      const endless = streams(Array(200).fill({ reasoning_content: paragraphs }), { then: "hang" });
      assert.equal((await turn(endless)).outcome, "finished");
      assert.match(shop.texts("note").join(), /repeated itself/);
      assert.ok(shop.agent.session.entries[1].reasoning.length < 6 * paragraphs.length);
      assert.match((await turn(endless, endless)).message, /repeating itself/);
    });

    it("is stopped in copies of a call that would never end", async () => {
      const copies = Array.from({ length: 50 }, (_, index) => callDeltas("write", WRITE, index)).flat();
      assert.equal((await turn(streams(copies, { then: "hang" }))).outcome, "finished");
      assert.deepEqual(
        shop.texts("tool").map((text) => text.split(" ")[0]),
        ["Created", "Not", "Not", "Not"],
      );
    });

    it("is stopped at a bad header, and need not type the hunks before it again", async () => {
      shop.write("a.txt", numberedLines(3));
      const changes = `${replacing(1, "one")}\n@3:zz\n${"three\n".repeat(9)}`;
      await turn(
        streams(callDeltas("read", { path: "a.txt" })),
        streams(callDeltas("edit", { path: "a.txt", changes }).slice(0, -2), { then: "hang" }),
        streams(callDeltas("edit", { path: "a.txt", changes: `@again\n${replacing(3, "three")}` })),
      );
      assert.equal(shop.read("a.txt"), "one\nline 2\nthree\n");
    });
  });
});
