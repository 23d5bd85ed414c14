import * as z from "zod";
import type { Job, JobState } from "../../workspace/shell/job.ts";
import { unsavedWarning } from "../files/unsaved-warning.ts";
import { defineTool, type ToolResult } from "../tool.ts";

const DEFAULT_TIMEOUT_SEC = 3600;
const DEFAULT_REFRESH_SEC = 60;
const MAX_SEC = 7 * 86_400;

const seconds = z.int().min(1).max(MAX_SEC).optional();
const jobParameters = z.strictObject({ job: z.int() });

export const bashTool = defineTool({
  name: "bash",
  description: `Run a command in the workspace, without stdin. Returns at exit, or after refresh_sec (${DEFAULT_REFRESH_SEC}) with a job id.`,
  validator: z.strictObject({ command: z.string().min(1), timeout_sec: seconds, refresh_sec: seconds }),
  effect: "command",
  subject: ({ command }) => command,
  async run({ command, timeout_sec = DEFAULT_TIMEOUT_SEC, refresh_sec = DEFAULT_REFRESH_SEC }, context) {
    const { workspace, jobs, signal, showOutput } = context;
    const [cwd] = workspace.folders;
    if (!cwd) throw new Error("No folder is open.");
    const warnings = await unsavedWarning(workspace);
    signal.throwIfAborted();
    const job = jobs.start({ command, cwd, timeoutMs: timeout_sec * 1000, waitMs: refresh_sec * 1000 });
    await job.wait(showOutput);
    return toResult(job, warnings);
  },
});

export const bashStatusTool = defineTool({
  name: "bash_status",
  description: "Wait for a job as bash does, and show its new output.",
  validator: jobParameters,
  effect: "read",
  async run(input, { jobs, showOutput }) {
    const job = jobs.get(input.job);
    await job.wait(showOutput);
    return toResult(job);
  },
});

export const bashStopTool = defineTool({
  name: "bash_stop",
  description: "End a job.",
  validator: jobParameters,
  effect: "read",
  async run(input, { jobs }) {
    const job = jobs.get(input.job);
    await job.stop();
    return { ...(await toResult(job)), failed: false };
  },
});

async function toResult(job: Job, warnings: readonly string[] = []): Promise<ToolResult> {
  const { id, state } = job;
  const { isRunning, exitStatus: exitCode, interruption } = state;
  const status =
    interruption ?? (exitCode === undefined ? (isRunning ? "still running" : "killed") : "exited");
  const output = await job.takeOutput();
  const remarks = [describeState(id, state), ...warnings].map((remark) => `[${remark}]`);
  const isPlainExit = status === "exited" && !isRunning && warnings.length === 0;
  return {
    text: [output, ...remarks].filter(Boolean).join("\n"),
    failed: status !== "still running" && !(status === "exited" && exitCode === 0),
    details: { kind: "command", status, exitCode, outputEnd: isPlainExit ? output.length : undefined },
  };
}

function describeState(id: number, { isRunning, exitStatus, interruption, seconds }: JobState): string {
  if (interruption) return `job ${id} ${interruption}`;
  if (exitStatus === undefined) return isRunning ? `job ${id} still running after ${seconds} s` : "killed";
  return isRunning ? `exit ${exitStatus}; its background processes go on as job ${id}` : `exit ${exitStatus}`;
}
