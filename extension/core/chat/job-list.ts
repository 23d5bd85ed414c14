import type { Host } from "../host.ts";
import type { SessionController } from "../session-controller.ts";
import type { RunningJob } from "../state.ts";

const LONGEST_TEXT = 300;

/** Keeps the window's jobs in view, whichever session is shown. */
export class JobList {
  readonly #host: Host;
  /** The titles of the sessions that have jobs. A job can outlive its session's controller, which knows the title. */
  #titles = new Map<string, string>();

  constructor(host: Host) {
    this.#host = host;
  }

  rows(shown: SessionController): RunningJob[] {
    const rows = this.#host.environment.toolset.runningJobs().map(({ session, job }) => {
      const isOfShownSession = session === shown.session?.id;
      const controller = isOfShownSession ? shown : this.#host.runningController(session);
      const title = controller?.session?.title ?? this.#titles.get(session) ?? session;
      return {
        id: job.id,
        command: job.command.slice(0, LONGEST_TEXT),
        seconds: job.state.seconds,
        session,
        sessionTitle: title.slice(0, LONGEST_TEXT),
        isOfShownSession,
      };
    });
    this.#titles = new Map(rows.map(({ session, sessionTitle }) => [session, sessionTitle]));
    return rows;
  }

  async stop(session: string, id: number): Promise<void> {
    if (this.#titles.has(session)) await this.#jobsOf(session).stopByUser(id);
  }

  /** Brings up to date each of the session's cards that says that its job is still running. */
  async updateCards({ session, view: { transcript } }: SessionController): Promise<void> {
    if (!session) return;
    for (const card of transcript.runningJobCards()) {
      const record = await this.#jobsOf(card.madeIn ?? session.id).lookUp(card.job, card.reportedAt);
      if (record?.status !== "still running")
        transcript.showJobEnd(card, record?.status ?? "ended", record?.exitCode);
    }
  }

  #jobsOf(session: string) {
    return this.#host.environment.toolset.resourcesOf(session).jobs;
  }
}
