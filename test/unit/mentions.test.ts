import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { diffOf } from "../../extension/workspace/git-diff.ts";
import { Workshop } from "../tools/workshop.ts";

describe("the diff that a mention attaches", () => {
  let shop;
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", ...args], {
      cwd: shop.folder,
    });
  const diff = () => diffOf(shop.folder, (path) => path.endsWith(".env"));
  beforeEach(() => {
    shop = new Workshop({ ".env": "", "é x.txt": "", "*": "", config: "" });
    git("init", "-q");
    git("add", "-A");
    git("commit", "-qm", "Begin", "--no-gpg-sign");
    shop.write(".env", "secret\n");
  });
  afterEach(() => shop.close());

  it("is empty if only withheld files changed", async () => assert.equal(await diff(), ""));

  it("has the other files, whose names select nothing else", async () => {
    shop.write("é x.txt", "one\n");
    shop.write("*", "two\n");
    git("rm", "-q", "config");
    shop.write("config/.env", "secret\n");
    git("add", "-A");
    assert.deepEqual((await diff()).match(/^\+\w+/gm), ["+two", "+one"]);
  });
});
