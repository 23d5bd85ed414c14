import assert from "node:assert/strict";
import fc from "fast-check";
import { cgroupV1Quota, idleMsOnLinux } from "../../extension/worker/threads/cpus.ts";
import { ThreadPolicy } from "../../extension/worker/threads/thread-policy.ts";
import { Scratch } from "../tools/scratch.ts";

const PASS_MS = 40;

/** Shares its CPUs fairly among the engine's threads and `busy` processes, and counts idle time in ticks. */
class Machine {
  busy = 0;
  /** Processes of low priority take only the CPUs that would be idle. */
  lowPriority = 0;
  readonly policy: ThreadPolicy;
  readonly #cpus: number;
  #totals = { wall: 0, own: 0, idle: 0 };

  constructor(cpus: number, maxThreads = cpus) {
    this.#cpus = cpus;
    this.policy = new ThreadPolicy(maxThreads, {
      read: () => {
        const { wall, own, idle } = this.#totals;
        return { wallMs: wall, availableMs: own + 10 * Math.floor(idle / 10) };
      },
      sleep: async (ms) => this.elapse(ms, 0),
    });
  }

  elapse(ms: number, threads: number): void {
    this.#totals.wall += ms;
    this.#totals.own += ms * threads * Math.min(1, this.#cpus / (threads + this.busy || 1));
    this.#totals.idle += ms * Math.max(0, this.#cpus - threads - this.busy - this.lowPriority);
  }

  /** Runs passes for `ms`, and returns the number of threads that each had. */
  run(ms: number, tokens = 1): number[] {
    return Array.from({ length: Math.ceil(ms / PASS_MS) }, () => {
      const threads = this.policy.beginPass(tokens);
      this.elapse(PASS_MS, threads);
      this.policy.endPass(this.#totals.wall);
      return threads;
    });
  }
}

const changesIn = (counts: number[]) =>
  counts.filter((count, at) => at > 0 && count !== counts[at - 1]).length;

describe("the number of threads", () => {
  /** A machine with at least one busy process and one free CPU. */
  const partlyBusy = fc
    .integer({ min: 2, max: 32 })
    .chain((cpus) => fc.tuple(fc.constant(cpus), fc.integer({ min: 1, max: cpus - 1 })));
  const settled = (cpus: number, busy: number) => {
    const machine = Object.assign(new Machine(cpus), { busy });
    machine.run(3000);
    return machine;
  };
  const check = (property) => fc.assert(property, { seed: 16 });

  it("stays between one and the maximum under any load", () => {
    const phases = fc.array(
      fc.record({ busy: fc.nat(70), ms: fc.nat(3000), tokens: fc.constantFrom(1, 4, 512) }),
    );
    return check(
      fc.asyncProperty(fc.integer({ min: 1, max: 16 }), fc.nat(16), phases, async (max, spare, loads) => {
        const machine = new Machine(max + spare, max);
        for (const { busy, ms, tokens } of loads) {
          machine.busy = busy;
          await machine.policy.resume();
          for (const count of machine.run(ms, tokens))
            assert.ok(Number.isInteger(count) && count >= 1 && count <= max);
        }
      }),
    );
  });

  it("is the maximum while other work fits on spare CPUs, such as efficiency cores", () => {
    check(
      fc.property(fc.integer({ min: 1, max: 16 }), fc.nat(16), fc.nat(16), (max, busy, idle) => {
        const machine = Object.assign(new Machine(max + busy + idle, max), { busy });
        assert.deepEqual(new Set(machine.run(15_000)), new Set([max]));
      }),
    );
  });

  it("is the number of free CPUs soon after other work starts, and seldom changes", () => {
    check(
      fc.property(partlyBusy, ([cpus, busy]) => {
        fc.pre(busy <= cpus / 2);
        const counts = settled(cpus, busy).run(30_000);
        assert.ok(counts.filter((count) => count === cpus - busy).length > 0.95 * counts.length);
        assert.ok(changesIn(counts) <= 6);
      }),
    );
  });

  it("is reported as steady while one more thread is tried in vain", () => {
    const machine = settled(2, 1);
    const passes = Array.from({ length: 600 }, () => ({
      used: machine.run(PASS_MS)[0],
      steady: machine.policy.steadyCount,
    }));
    assert.ok(passes.some(({ used }) => used === 2) && passes.every(({ steady }) => steady === 1));
  });

  it("leaves the threads together short of less than a core, on an overloaded machine", () => {
    check(
      fc.property(fc.integer({ min: 2, max: 32 }), fc.integer({ min: 16, max: 100 }), (cpus, busy) => {
        const [count] = settled(cpus, busy).run(PASS_MS);
        assert.ok(count * (1 - cpus / (count + busy)) < 1);
      }),
    );
  });

  it("is back at the maximum within 600 ms of the other work's end", () => {
    check(
      fc.property(partlyBusy, fc.nat(1000), ([cpus, busy], later) => {
        const machine = settled(cpus, busy);
        machine.run(later);
        machine.busy = 0;
        machine.run(600);
        assert.deepEqual(new Set(machine.run(2000)), new Set([cpus]));
      }),
    );
  });

  it("does not rise in the short pauses of a build", () => {
    check(
      fc.property(
        fc.array(fc.tuple(fc.nat(200), fc.integer({ min: 400, max: 600 })), { maxLength: 7 }),
        (steps) => {
          const machine = settled(2, 1);
          for (const [pause, work] of steps) {
            machine.busy = 0;
            const paused = machine.run(pause);
            machine.busy = 1;
            assert.deepEqual(new Set([...paused, ...machine.run(work)]), new Set([1]));
          }
        },
      ),
    );
  });

  it("takes back the CPUs that only programs of low priority hold", () => {
    check(
      fc.property(partlyBusy, ([cpus, busy]) => {
        const machine = Object.assign(settled(cpus, busy), { busy: 0, lowPriority: cpus });
        assert.equal(machine.run(20_000).at(-1), cpus);
      }),
    );
  });

  it("ignores a command that ran between two requests, and starts a request with what is free then", () =>
    check(
      fc.asyncProperty(partlyBusy, fc.boolean(), async ([cpus, busy], wasBusy) => {
        const machine = settled(cpus, wasBusy ? busy : 0);
        machine.busy = 2 * cpus;
        machine.elapse(5000, 0);
        machine.busy = 0;
        await machine.policy.resume();
        assert.deepEqual(new Set(machine.run(1000)), new Set([cpus]));
      }),
    ));

  it("is the maximum for a long pass, which does not raise it for the short ones after", () => {
    check(
      fc.property(partlyBusy, ([cpus, busy]) => {
        const machine = settled(cpus, busy);
        const before = machine.run(PASS_MS);
        assert.deepEqual(new Set(machine.run(20_000, 512)), new Set([cpus]));
        assert.deepEqual(machine.run(PASS_MS), before);
      }),
    );
  });

  it("is low even for a long pass on an overloaded machine, until a request finds it free", async () => {
    const machine = settled(4, 40);
    await machine.policy.resume();
    assert.deepEqual(new Set(machine.run(5000, 512)), new Set([1]));
    machine.busy = 1;
    await machine.policy.resume();
    assert.deepEqual(machine.run(PASS_MS, 512), [4]);
  });
});

describe("the CPUs of a Linux machine", () => {
  const stat =
    "cpu  9 9 9 9999 9 0\ncpu0 5 5 5 1 0 7\ncpu1 5 5 5 10 0 7\ncpu2 5 5 5 60 40 7\ncpu11 5 5 5 1000 0 7\nintr 1 2 3 4 5\n";

  it("are idle only as far as the affinity mask allows them", () => {
    const idleWith = (list: string) => idleMsOnLinux(stat, `Cpus_allowed:\tf\nCpus_allowed_list:\t${list}\n`);
    assert.deepEqual(["0-11", "1", "0,2-3,11"].map(idleWith), [11_110, 100, 11_010]);
    assert.equal(idleMsOnLinux(stat, ""), 11_110);
  });

  it("are held to the smallest quota of a first-version group and those above it", async () => {
    const scratch = new Scratch();
    try {
      for (const [group, quota] of Object.entries({ "": 800_000, pod: 250_000, "pod/app": -1 })) {
        scratch.write(`cpu/${group}/cpu.cfs_quota_us`, `${quota}\n`);
        scratch.write(`cpu/${group}/cpu.cfs_period_us`, "100000\n");
      }
      const memberships = [
        "5:cpuset:/\n4:cpu,cpuacct:/pod/app\n0::/\n",
        "1:cpu:/docker/hidden\n",
        "0::/pod\n",
      ];
      const quotas = await Promise.all(memberships.map((text) => cgroupV1Quota(text, scratch.folder)));
      assert.deepEqual(quotas, [2.5, 8, Infinity]);
    } finally {
      scratch.remove();
    }
  });
});
