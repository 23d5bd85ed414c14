import type { Task } from "./task.ts";

/** A check that compiles `file` in, and passes if the expression holds. */
const holds = (file: string, expression: string) =>
  `#include <string.h>\n#include "${file}"\nint main(void) { return !(${expression}); }\n`;

const tasks: Omit<Task, "language">[] = [
  {
    name: "c-define",
    prompt: "In buffer.h, change BUFFER_SIZE to 1024.",
    files: {
      "buffer.h": `#ifndef BUFFER_H
#define BUFFER_H

#define BUFFER_SIZE 256
#define MAX_BUFFERS 8

#endif
`,
    },
    check: holds("buffer.h", "BUFFER_SIZE == 1024 && MAX_BUFFERS == 8"),
    solution: [["buffer.h", "256", "1024"]],
  },
  {
    name: "c-comparison",
    prompt: "The function largest in compare.c returns the smaller number. Fix it.",
    files: {
      "compare.c": `int largest(int a, int b) {
    return a < b ? a : b;
}

int sign(int a) {
    return (a > 0) - (a < 0);
}
`,
    },
    check: holds("compare.c", "largest(2, 7) == 7 && largest(7, 2) == 7 && sign(-3) == -1"),
    solution: [["compare.c", "a < b", "a > b"]],
  },
  {
    name: "c-initial-value",
    isHeldOut: true,
    prompt: "factorial in factorial.c always returns 0, because result starts at 0. Fix it.",
    files: {
      "factorial.c": `long factorial(int n) {
    long result = 0;
    for (int i = 2; i <= n; i++) {
        result *= i;
    }
    return result;
}
`,
    },
    check: holds("factorial.c", "factorial(0) == 1 && factorial(5) == 120"),
    solution: [["factorial.c", "= 0", "= 1"]],
  },
  {
    name: "c-string",
    prompt: 'In version.c, update the version string to "2.0.0".',
    files: {
      "version.c": `const char *program_name(void) {
    return "tally";
}

const char *program_version(void) {
    return "1.4.2";
}
`,
    },
    check: holds("version.c", '!strcmp(program_version(), "2.0.0") && !strcmp(program_name(), "tally")'),
    solution: [["version.c", "1.4.2", "2.0.0"]],
  },
  {
    name: "c-guard",
    prompt: "In divide.c, make divide return 0 when b is 0.",
    files: {
      "divide.c": `int divide(int a, int b) {
    return a / b;
}

int halve(int a) {
    return a / 2;
}
`,
    },
    check: holds("divide.c", "divide(4, 0) == 0 && divide(8, 2) == 4 && halve(6) == 3"),
    solution: [["divide.c", "a / b", "b ? a / b : 0"]],
  },
  {
    name: "c-rename",
    prompt: "In temperature.c, rename the function conv to to_fahrenheit, also where it is called.",
    files: {
      "temperature.c": `double conv(double celsius) {
    return celsius * 9 / 5 + 32;
}

int is_freezing(double celsius) {
    return conv(celsius) <= 32;
}
`,
    },
    check: `${holds("temperature.c", "to_fahrenheit(100) == 212 && is_freezing(0) && !is_freezing(1)")}int conv;\n`,
    solution: [
      ["temperature.c", "conv", "to_fahrenheit"],
      ["temperature.c", "conv", "to_fahrenheit"],
    ],
  },
  {
    name: "c-enum",
    isHeldOut: true,
    prompt: "Add YELLOW as the last value of the enum in include/color.h.",
    files: { "include/color.h": "enum color {\n    RED,\n    GREEN,\n    BLUE,\n};\n" },
    check: holds("include/color.h", "RED == 0 && GREEN == 1 && BLUE == 2 && YELLOW == 3"),
    solution: [["include/color.h", "BLUE,", "BLUE,\n    YELLOW,"]],
  },
  {
    name: "c-return",
    prompt: "is_even in parity.c returns 1 for odd numbers and 0 for even ones. Make it the other way round.",
    files: {
      "parity.c": `int is_even(int n) {
    return n % 2 != 0;
}

int is_positive(int n) {
    return n > 0;
}
`,
    },
    check: holds("parity.c", "is_even(4) && !is_even(7) && is_positive(1)"),
    solution: [["parity.c", "!= 0", "== 0"]],
  },
];

export const C: Task[] = tasks.map((task) => ({ ...task, language: "c" }));
