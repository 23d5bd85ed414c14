import type { Task } from "./task.ts";

const tasks: Omit<Task, "language">[] = [
  {
    name: "js-port",
    prompt: "Change the port in config.js to 8080.",
    files: {
      "config.js": `const config = {
  host: "localhost",
  port: 3000,
  debug: false,
};

module.exports = config;
`,
    },
    check: `assert.deepEqual(require("./config.js"), { host: "localhost", port: 8080, debug: false });`,
    solution: [["config.js", "3000", "8080"]],
  },
  {
    name: "js-boundary",
    prompt: "In age.js, isAdult(18) returns false, but it should return true. Fix it.",
    files: {
      "age.js": `function isAdult(age) {
  return age > 18;
}

function isSenior(age) {
  return age >= 65;
}

module.exports = { isAdult, isSenior };
`,
    },
    check: `const { isAdult, isSenior } = require("./age.js");
assert.deepEqual([isAdult(17), isAdult(18), isAdult(40), isSenior(65)], [false, true, true, true]);`,
    solution: [["age.js", "> 18", ">= 18"]],
  },
  {
    name: "js-typo",
    isHeldOut: true,
    prompt: 'Fix the typo "lenght" in words.js.',
    files: {
      "words.js": `function countWords(text) {
  const words = text.split(" ").filter(Boolean);
  return words.lenght;
}

module.exports = { countWords };
`,
    },
    check: `assert.equal(require("./words.js").countWords("a  b c"), 3);`,
    solution: [["words.js", "lenght", "length"]],
  },
  {
    name: "js-export",
    prompt: "src/text.js defines the function shout but does not export it. Export it too.",
    files: {
      "src/text.js": `function whisper(text) {
  return text.toLowerCase();
}

function shout(text) {
  return text.toUpperCase();
}

module.exports = { whisper };
`,
    },
    check: `const { whisper, shout } = require("./src/text.js");
assert.deepEqual([whisper("Ab"), shout("Ab")], ["ab", "AB"]);`,
    solution: [["src/text.js", "{ whisper }", "{ whisper, shout }"]],
  },
  {
    name: "js-loop",
    prompt: "The loop in sum.js skips the first element of the array. Fix it.",
    files: {
      "sum.js": `function sum(numbers) {
  let total = 0;
  for (let i = 1; i < numbers.length; i++) {
    total += numbers[i];
  }
  return total;
}

module.exports = { sum };
`,
    },
    check: `assert.equal(require("./sum.js").sum([4, 5, 6]), 15);`,
    solution: [["sum.js", "i = 1", "i = 0"]],
  },
  {
    name: "js-list",
    isHeldOut: true,
    prompt: 'Add "webp" to the allowed extensions in upload.js.',
    files: {
      "upload.js": `const ALLOWED = ["png", "jpg", "gif"];

function isAllowed(name) {
  return ALLOWED.includes(name.split(".").pop());
}

module.exports = { isAllowed };
`,
    },
    check: `const names = ["a.webp", "a.png", "a.jpg", "a.gif", "a.exe"];
assert.deepEqual(names.filter(require("./upload.js").isAllowed), names.slice(0, 4));`,
    solution: [["upload.js", '"gif"', '"gif", "webp"']],
  },
  {
    name: "js-new-file",
    prompt: "Create double.js, which sets module.exports to a function that returns twice its argument.",
    files: { "half.js": "module.exports = (x) => x / 2;\n" },
    check: `assert.deepEqual([require("./double.js")(4), require("./half.js")(4)], [8, 2]);`,
    solution: [["double.js", "", "module.exports = (x) => x * 2;\n"]],
  },
  {
    name: "js-delete-line",
    isHeldOut: true,
    prompt: "Remove the console.log line from cart.js.",
    files: {
      "cart.js": `function total(items) {
  const prices = items.map((item) => item.price * item.count);
  console.log("prices", prices);
  return prices.reduce((a, b) => a + b, 0);
}

module.exports = { total };
`,
    },
    check: `console.log = assert.fail;
assert.equal(require("./cart.js").total([{ price: 2, count: 3 }, { price: 1, count: 1 }]), 7);`,
    solution: [["cart.js", '  console.log("prices", prices);\n', ""]],
  },
];

export const JAVASCRIPT: Task[] = tasks.map((task) => ({
  ...task,
  language: "javascript",
  check: `const assert = require("node:assert/strict");\n${task.check}\n`,
}));
