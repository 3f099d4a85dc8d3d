/** @import { Runwire } from "./client.js" */
/** @import { Link, Watcher } from "./link.js" */
/** @import { Outgoing } from "./transcript.js" */
/** @import { Decision, Pause, RunInfo, SessionOptions, SessionState, StartOptions, StoredMessage } from "./types.js" */
import { RunwireError } from "./http.js";
import { Run } from "./run.js";
import { transcript } from "./transcript.js";
import { ended, moving, newId, notify } from "./util.js";

// With no socket to announce them, runs started on another device are looked for this often.
const LOOK_MS = 10_000;
const MESSAGES_A_PAGE = 50;
// A turn is usually two messages, so a page of runs covers a page of messages.
const RUNS_A_PAGE = 25;
// A run that never stops talking must not hold the history back.
const LOOKS = 3;

/** A conversation: its history, live runs and open pauses. It is kept up to date while it has a listener. */
export class Session {
  #client;
  #link;
  #options;
  #state;
  /** @type {Set<(state: SessionState) => void>} */
  #listeners = new Set();
  /** @type {Map<string, Run>} */
  #runs = new Map();
  /** What stops following each followed run. @type {Map<string, () => void>} */
  #followed = new Map();
  /** Oldest first. @type {StoredMessage[]} */
  #stored = [];
  /** @type {Set<string>} */
  #answered = new Set();
  /** @type {Set<Outgoing>} */
  #outbox = new Set();
  /** @type {Set<Promise<Run>>} */
  #starts = new Set();
  /** Where older pages begin: undefined before the first read, null if there are none. */
  #older = /** @type {{ messages?: string | null, runs?: string | null }} */ ({});
  #loading = true;
  /** @type {Error | null} */
  #callError = null;
  /** @type {Error | null} */
  #readError = null;
  /** Reads run one at a time, so that an older answer never replaces a newer one. */
  #reads = Promise.resolve();
  #readQueued = false;
  #detach = () => {};

  /**
   * @param {Runwire} client
   * @param {Link} link
   * @param {SessionOptions} options
   */
  constructor(client, link, options) {
    this.#client = client;
    this.#link = link;
    this.#options = options;
    /** @readonly */
    this.sessionId = options.sessionId ?? newId();
    this.#state = this.#view();
  }

  /** A new object after each change. */
  get state() {
    return this.#state;
  }

  /**
   * @param {(state: SessionState) => void} listener Called after each change.
   * @returns {() => void} Stops the calls. Runs go on.
   */
  subscribe(listener) {
    const first = !this.#listeners.size;
    this.#listeners.add(listener);
    if (first) this.#attach();
    return () => {
      if (this.#listeners.delete(listener) && !this.#listeners.size) this.#detach();
    };
  }

  /**
   * @param {unknown} input The agent's input, or a string for its text field.
   * @param {Omit<StartOptions, "sessionId">} [options]
   */
  async send(input, options) {
    /** @type {Outgoing} */
    const outgoing = { id: newId(), content: typeof input === "string" ? input : "", before: this.#stored };
    if (outgoing.content) this.#outbox.add(outgoing);
    const start = this.#client.start(this.#options.agent, input, { ...options, sessionId: this.sessionId });
    this.#starts.add(start);
    try {
      const started = await this.#call(() => start);
      // A reply goes to a run that is already here.
      const run = this.#runs.get(started.runId) ?? started;
      this.#runs.set(run.runId, run);
      outgoing.run = run;
      this.#followRuns();
      this.#refresh();
      return run;
    } catch (error) {
      this.#outbox.delete(outgoing);
      throw error;
    } finally {
      this.#starts.delete(start);
      this.#publish();
    }
  }

  /** Cancels the runs that are queued, running or waiting for this user, and any that is being sent. */
  async stop() {
    const runs = [...this.#runs.values()].filter(({ state }) => moving(state) || state.pauses.some(({ by }) => !by));
    const starts = [...this.#starts].map((start) => start.catch(() => null));
    await this.#call(() => Promise.all([...runs, ...starts].map(async (run) => (await run)?.cancel())));
  }

  /**
   * @param {Pick<Pause, "runId" | "pauseId">} pause
   * @param {Decision} decision
   */
  decide(pause, decision) {
    const run = this.#runs.get(pause.runId);
    return this.#call(() => (run ? run.decide(pause.pauseId, decision) : this.#client.decide(pause, decision)));
  }

  /** Reads a page of older messages and runs. */
  loadMore() {
    return this.#read(async () => {
      const { messages, runs } = this.#older;
      if (messages) {
        const page = await this.#client.messages(this.sessionId, { cursor: messages, limit: MESSAGES_A_PAGE });
        this.#stored = [...page.messages.reverse(), ...this.#stored];
        this.#older.messages = page.cursor;
      }
      if (runs) {
        const page = await this.#client.runs({ sessionId: this.sessionId, cursor: runs, limit: RUNS_A_PAGE });
        this.#adopt(page.runs);
        this.#older.runs = page.cursor;
      }
    });
  }

  #attach() {
    const link = this.#link;
    /** @type {Watcher} */
    const watcher = {
      changed: () => link.socket && this.#refresh(),
      stranger: (sessionId = this.sessionId) => sessionId === this.sessionId && this.#refresh(),
    };
    const timer = setInterval(() => (!link.socket || this.#readError) && this.#refresh(), LOOK_MS);
    link.watch(watcher);
    this.#detach = () => {
      clearInterval(timer);
      link.unwatch(watcher);
      for (const release of this.#followed.values()) release();
      this.#followed.clear();
    };
    this.#refresh();
  }

  /** Reads the newest runs and messages. Calls that come while one is waiting for its turn share it. */
  #refresh() {
    if (this.#readQueued) return this.#reads;
    this.#readQueued = true;
    return this.#read(async () => {
      this.#readQueued = false;
      for (let seen = this.#stored, tries = 1; ; tries++) {
        // An answer is stored with its terminal event, so messages read after these runs hold all their answers.
        const completed = await this.#readRuns();
        const settled = [...this.#outbox].filter(({ run }) => run && ended(run.state));
        if (!this.#runs.size) return;
        const { messages, cursor } = await this.#client.messages(this.sessionId, { limit: MESSAGES_A_PAGE });
        // A new message of any other run may be its answer, or only something that it said. A second look tells which.
        const doubtful = messages.some(
          ({ id, role, runId }) => role === "assistant" && !completed.has(runId) && !seen.some((old) => old.id === id),
        );
        seen = messages;
        if (doubtful && tries < LOOKS) continue;
        const oldest = this.#stored.findIndex(({ id }) => id === messages[messages.length - 1]?.id);
        if (oldest < 0 || !cursor) this.#older.messages = cursor;
        this.#stored = [...this.#stored.slice(0, Math.max(oldest, 0)), ...messages.reverse()];
        for (const runId of completed) this.#answered.add(runId);
        for (const outgoing of settled) this.#outbox.delete(outgoing);
        return;
      }
    });
  }

  /** Adopts the newest runs, and returns the ids of all that are known to have completed. */
  async #readRuns() {
    const { sessionId } = this;
    const { runs, cursor } = await this.#client.runs({ sessionId, limit: RUNS_A_PAGE });
    if (this.#older.runs === undefined || !runs.some(({ runId }) => this.#runs.has(runId))) {
      // A run may have waited for its approver since long before this page.
      for (let next, more = !!cursor; more; more = !!next) {
        const active = await this.#client.runs({ sessionId, active: true, cursor: next });
        runs.push(...active.runs);
        next = active.cursor;
      }
      this.#older.runs = cursor;
    }
    this.#adopt(runs);
    const known = [...runs, ...[...this.#runs.values()].map((run) => run.state)];
    return new Set(known.filter((run) => run.status === "completed").map((run) => run.runId));
  }

  /** @param {() => Promise<void>} read */
  #read(read) {
    return (this.#reads = this.#reads.then(async () => {
      try {
        await read();
        this.#readError = null;
      } catch (error) {
        // The session has been deleted, or has had no run yet.
        const empty = error instanceof RunwireError && error.status === 404;
        this.#readError = empty ? null : /** @type {Error} */ (error);
        if (empty) this.#stored = [];
      }
      this.#loading = false;
      this.#followRuns();
      this.#publish();
    }));
  }

  /** @param {RunInfo[]} runs */
  #adopt(runs) {
    for (const info of runs) {
      if (this.#runs.has(info.runId)) continue;
      this.#runs.set(info.runId, new Run(this.#link, info));
      if (info.status === "completed") this.#answered.add(info.runId);
    }
  }

  #followRuns() {
    if (!this.#listeners.size) return;
    for (const [runId, run] of this.#runs) {
      const wanted = this.#options.replay || !this.#answered.has(runId) || !ended(run.state);
      if (!wanted || (this.#followed.has(runId) && !run.state.lost)) continue;
      this.#followed.get(runId)?.();
      let before = run.state;
      const release = run.subscribe((state) => {
        // Messages are stored when a run ends, asks or is answered.
        const asked = state.events.slice(before.events.length).some(({ type }) => type.startsWith("pause."));
        if (ended(state) ? !ended(before) : asked) this.#refresh();
        before = state;
        this.#publish();
      });
      this.#followed.set(runId, release);
    }
  }

  /**
   * @template T
   * @param {() => Promise<T>} call
   */
  async #call(call) {
    this.#callError = null;
    this.#publish();
    try {
      return await call();
    } catch (error) {
      this.#callError = /** @type {Error} */ (error);
      this.#publish();
      throw error;
    }
  }

  #publish() {
    this.#state = this.#view();
    notify(this.#listeners, this.#state);
  }

  /** @returns {SessionState} */
  #view() {
    const runs = [...this.#runs.values()].map((run) => run.state);
    runs.sort((a, b) => Date.parse(a.createdAt) - Date.parse(b.createdAt));
    return {
      sessionId: this.sessionId,
      messages: transcript(this.#stored, runs, this.#answered, this.#outbox),
      runs,
      pauses: runs.flatMap((run) => run.pauses),
      busy: this.#starts.size > 0 || runs.some((run) => moving(run) && !run.lost),
      loading: this.#loading,
      hasMore: !!(this.#older.messages || this.#older.runs),
      error: this.#callError ?? this.#readError,
    };
  }
}
