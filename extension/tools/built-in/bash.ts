import * as z from "zod";
import type { Job, JobState } from "../../workspace/shell/job.ts";
import type { Tool, ToolResult } from "../tool.ts";
import { unsavedWarning } from "../unsaved.ts";

const DEFAULT_TIMEOUT_SEC = 3600;
const DEFAULT_REFRESH_SEC = 60;
const LONGEST_SEC = 7 * 86_400;

const seconds = z.int().min(1).max(LONGEST_SEC).optional();
const parameters = z.strictObject({ command: z.string().min(1), timeout_sec: seconds, refresh_sec: seconds });
const jobParameters = z.strictObject({ job: z.int() });

export const bashTool: Tool<typeof parameters> = {
  name: "bash",
  description: `Run a command in the workspace, without stdin. Returns at exit, or after refresh_sec (${DEFAULT_REFRESH_SEC}) with a job id.`,
  parameters,
  effect: "command",
  subject: ({ command }) => command,
  async run({ command, timeout_sec = DEFAULT_TIMEOUT_SEC, refresh_sec = DEFAULT_REFRESH_SEC }, context) {
    const { workspace, jobs, signal, showOutput } = context;
    const [cwd] = workspace.folders;
    if (!cwd) throw new Error("No folder is open.");
    const warnings = await unsavedWarning(workspace);
    signal.throwIfAborted();
    const job = jobs.start({ command, cwd, timeoutMs: timeout_sec * 1000, patienceMs: refresh_sec * 1000 });
    await job.wait(showOutput);
    return report(job, warnings);
  },
};

export const bashStatusTool: Tool<typeof jobParameters> = {
  name: "bash_status",
  description: "Wait for a job as bash does, and show its new output.",
  parameters: jobParameters,
  effect: "read",
  async run(input, { jobs, showOutput }) {
    const job = jobs.get(input.job);
    await job.wait(showOutput);
    return report(job);
  },
};

export const bashStopTool: Tool<typeof jobParameters> = {
  name: "bash_stop",
  description: "End a job.",
  parameters: jobParameters,
  effect: "read",
  async run(input, { jobs }) {
    const job = jobs.get(input.job);
    await job.stop();
    return { ...(await report(job)), failed: false };
  },
};

async function report(job: Job, warnings: readonly string[] = []): Promise<ToolResult> {
  const { id, state } = job;
  const remarks = [describe(id, state), ...warnings].map((remark) => `[${remark}]`);
  return {
    text: [await job.takeOutput(), ...remarks].filter(Boolean).join("\n"),
    failed: state.cutShort !== undefined || (state.exitStatus ?? (state.isRunning ? 0 : 1)) !== 0,
  };
}

function describe(id: number, { isRunning, exitStatus, cutShort, seconds }: JobState): string {
  if (cutShort) return `job ${id} ${cutShort}`;
  if (exitStatus === undefined) return isRunning ? `job ${id} still running after ${seconds} s` : "killed";
  return isRunning ? `exit ${exitStatus}; its background processes go on as job ${id}` : `exit ${exitStatus}`;
}
