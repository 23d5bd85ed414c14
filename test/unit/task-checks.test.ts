import assert from "node:assert/strict";
import { TASKS } from "../benchmarks/tasks/all.ts";
import { judge, setUp } from "../benchmarks/tasks/task.ts";
import { Scratch } from "../tools/scratch.ts";

describe("the checks of the task benchmark", () => {
  let scratch;
  beforeEach(() => (scratch = new Scratch()));
  afterEach(() => scratch.remove());

  for (const task of TASKS) {
    it(`fail before ${task.name} is done, and pass after`, () => {
      setUp(task, scratch);
      assert.deepEqual(judge(task, scratch), { isRight: false, damaged: [] });
      for (const [path, old, text] of task.solution)
        scratch.write(path, old ? scratch.read(path).replace(old, text) : text);
      assert.deepEqual(judge(task, scratch), { isRight: true, damaged: [] });
    });
  }

  it("count a file that no longer parses as damaged", () => {
    for (const task of [TASKS[0], TASKS[8], TASKS[16]]) {
      const [[path, text]] = Object.entries(task.files);
      scratch.write(path, `${text}}\n`);
      assert.deepEqual(judge(task, scratch).damaged, [path]);
    }
  });
});
