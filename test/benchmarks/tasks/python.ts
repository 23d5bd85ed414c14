import type { Task } from "./task.ts";

const tasks: Omit<Task, "language">[] = [
  {
    name: "py-timeout",
    prompt: "In settings.py, raise the timeout from 30 to 90 seconds.",
    files: {
      "settings.py": `"""Settings of the crawler."""

USER_AGENT = "crawler/1.2"
TIMEOUT_SECONDS = 30
MAX_PAGES = 300


def headers():
    return {"User-Agent": USER_AGENT}
`,
    },
    check: `from settings import *
assert (TIMEOUT_SECONDS, MAX_PAGES, headers()) == (90, 300, {"User-Agent": "crawler/1.2"})`,
    solution: [["settings.py", "SECONDS = 30", "SECONDS = 90"]],
  },
  {
    name: "py-operator",
    prompt: "The function area in shapes.py adds the sides instead of multiplying them. Fix it.",
    files: {
      "shapes.py": `def perimeter(width, height):
    return 2 * (width + height)


def area(width, height):
    return width + height


def is_square(width, height):
    return width == height
`,
    },
    check: `from shapes import *
assert (area(3, 5), perimeter(3, 5), is_square(2, 2)) == (15, 16, True)`,
    solution: [["shapes.py", "return width + height", "return width * height"]],
  },
  {
    name: "py-default",
    isHeldOut: true,
    prompt: 'In greeting.py, change the default greeting from "Hello" to "Welcome".',
    files: {
      "greeting.py": `def greet(name, greeting="Hello"):
    return f"{greeting}, {name}!"


def farewell(name):
    return f"Goodbye, {name}!"
`,
    },
    check: `from greeting import *
assert (greet("Al"), greet("Al", "Hi"), farewell("Al")) == ("Welcome, Al!", "Hi, Al!", "Goodbye, Al!")`,
    solution: [["greeting.py", "Hello", "Welcome"]],
  },
  {
    name: "py-new-function",
    prompt: "Add a function cube(x) to powers.py that returns x to the third power.",
    files: {
      "powers.py": `def square(x):
    return x * x


def root(x):
    return x ** 0.5
`,
    },
    check: `from powers import *
assert (cube(3), square(3), root(9)) == (27, 9, 3)`,
    solution: [["powers.py", "def root", "def cube(x):\n    return x ** 3\n\n\ndef root"]],
  },
  {
    name: "py-guard",
    prompt: "In stats.py, mean crashes on an empty list. Make it return 0 for an empty list.",
    files: {
      "stats.py": `def mean(values):
    total = sum(values)
    return total / len(values)


def spread(values):
    return max(values) - min(values)
`,
    },
    check: `from stats import *
assert (mean([]), mean([1, 3]), spread([1, 4])) == (0, 2, 3)`,
    solution: [["stats.py", "len(values)", "len(values) if values else 0"]],
  },
  {
    name: "py-import",
    isHeldOut: true,
    prompt: "circle.py fails with NameError: name 'math' is not defined. Fix it.",
    files: {
      "circle.py": `import sys


def circumference(radius):
    return 2 * math.pi * radius


def main():
    print(circumference(float(sys.argv[1])))
`,
    },
    check: `from circle import *
assert round(circumference(1), 3) == 6.283 and main and sys`,
    solution: [["circle.py", "import sys", "import math\nimport sys"]],
  },
  {
    name: "py-find",
    prompt: "Find where MAX_RETRIES is defined in this project, and change it to 5.",
    files: {
      "net/limits.py": "MAX_RETRIES = 3\nBACKOFF_SECONDS = 2\n",
      "client.py": `from net import limits


def delays():
    return [limits.BACKOFF_SECONDS * n for n in range(limits.MAX_RETRIES)]
`,
    },
    check: `import client
assert client.limits.MAX_RETRIES == 5 and client.delays() == [0, 2, 4, 6, 8]`,
    solution: [["net/limits.py", "= 3", "= 5"]],
  },
  {
    name: "py-method",
    isHeldOut: true,
    prompt: "In account.py, withdraw adds the amount to the balance. It should subtract it.",
    files: {
      "account.py": `class Account:
    def __init__(self):
        self.balance = 0

    def deposit(self, amount):
        self.balance += amount

    def withdraw(self, amount):
        if amount > self.balance:
            raise ValueError("insufficient funds")
        self.balance += amount
`,
    },
    check: `from account import *
account = Account()
account.deposit(10)
account.withdraw(3)
assert account.balance == 7`,
    solution: [["account.py", 'funds")\n        self.balance +=', 'funds")\n        self.balance -=']],
  },
];

export const PYTHON: Task[] = tasks.map((task) => ({ ...task, language: "python" }));
