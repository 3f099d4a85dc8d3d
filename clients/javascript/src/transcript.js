/** @import { Message, RunState, StoredMessage } from "./types.js" */
import { ended } from "./util.js";

/**
 * A message that may not be stored yet. A reply to a pause is stored only once its run has woken.
 * @typedef {{ id: string, content: string, before: StoredMessage[], run?: { state: RunState } }} Outgoing
 */

/**
 * Lays what is still being written or sent over the stored messages, so that each text shows once.
 * @param {StoredMessage[]} stored Oldest first.
 * @param {RunState[]} runs
 * @param {Set<string>} answered The runs whose answer is among the stored messages.
 * @param {Set<Outgoing>} outbox
 * @returns {Message[]}
 */
export function transcript(stored, runs, answered, outbox) {
  /** @type {Message[]} */
  const messages = stored.map(({ id, role, content, runId }) => ({ id, role, content, runId, status: "complete" }));

  for (const { id, content, before, run } of outbox) {
    const known = new Set(before.map((message) => message.id));
    const runId = run?.state.runId ?? null;
    const arrived = stored.some(
      (each) =>
        each.role === "user" && !known.has(each.id) && (runId ? each.runId === runId : each.content === content),
    );
    if (!arrived) messages.push({ id, role: "user", content, runId, status: runId ? "complete" : "sending" });
  }

  for (const run of runs) {
    const { runId } = run;
    if (answered.has(runId)) continue;
    const own = messages.filter((message) => message.runId === runId);
    // What a run says for itself is stored while the run is live, and is in its events too.
    const content = run.parts
      .map((part) => part.text)
      .filter((text) => !own.some((message) => message.role === "assistant" && message.content === text))
      .join("\n\n");
    if (!content) continue;
    const last = own[own.length - 1];
    // Without a message of its own, a run that has ended is older than the pages read so far.
    if (!last && ended(run) && stored.some((message) => message.createdAt > run.createdAt)) continue;
    messages.splice(last ? messages.indexOf(last) + 1 : messages.length, 0, {
      id: `${runId}:answer`,
      role: "assistant",
      content,
      runId,
      status: statusOfText(run),
    });
  }
  return messages;
}

/**
 * @param {RunState} run
 * @returns {Message["status"]}
 */
function statusOfText({ status, synced }) {
  if (status === "failed" || status === "cancelled") return status;
  return status === "completed" && synced ? "complete" : "streaming";
}
