// The protocol's shapes, and the client's views of them.

/**
 * @typedef {object} Options
 * @property {string} url The stage's origin, such as `https://agents.example.com`.
 * @property {(hint: { refresh: boolean }) => string | null | undefined | Promise<string | null | undefined>} [getToken]
 *   Called for each request and socket. `refresh` is true when the last token was refused or is about to expire.
 * @property {any} [WebSocket] A WebSocket class, where there is no global one. With `null` the client only polls.
 * @property {typeof fetch} [fetch]
 */

/** @typedef {"idle" | "connecting" | "open" | "polling"} ConnectionState */
/** @typedef {"queued" | "running" | "paused" | "completed" | "failed" | "cancelled"} RunStatus */
/** @typedef {"interrupt" | "enqueue" | "reject" | "reply"} IfBusy */
/** @typedef {{ cursor?: string | null, limit?: number }} PageQuery */
/** @typedef {{ code: string, message: string }} RunError */
/** @typedef {{ decision: "approve" | "reject" | "answer", value?: unknown, comment?: string }} Decision */

/**
 * @typedef {object} StartOptions
 * @property {string} [sessionId]
 * @property {IfBusy} [ifBusy]
 * @property {Record<string, unknown>} [metadata]
 * @property {string} [idempotencyKey] Made for you, unless you need one that outlives the page.
 */

/**
 * @typedef {object} SessionOptions
 * @property {string} agent
 * @property {string} [sessionId] A new one if absent. Keep it to come back to the session.
 * @property {boolean} [replay] Also read the events of runs that completed earlier, for their tools and data.
 */

/**
 * @typedef {object} AgentInfo
 * @property {string} name
 * @property {string} description
 * @property {Record<string, any>} inputSchema
 * @property {Record<string, any>} outputSchema
 * @property {any[]} examples
 * @property {string | null} textField The input field that a chat box fills.
 */

/**
 * @typedef {object} Usage
 * @property {number} inputTokens
 * @property {number} outputTokens
 * @property {number} cachedTokens
 * @property {number} toolCalls
 * @property {string[]} models
 */

/**
 * @typedef {object} Pause
 * @property {string} pauseId
 * @property {string} runId
 * @property {"approval" | "question"} kind
 * @property {string} name
 * @property {any} payload What is to be approved, or `{question}`.
 * @property {Record<string, any>} schema Of an edited payload, or of the answer.
 * @property {boolean} editable
 * @property {"open" | "approved" | "rejected" | "answered" | "expired" | "cancelled"} status
 * @property {string} requestedBy
 * @property {string | null} by The group that decides, or null if the owner does.
 * @property {string} createdAt
 * @property {string} expiresAt
 * @property {string | null} decidedBy
 * @property {string | null} comment
 * @property {any} value The answer, or the edited payload.
 */

/**
 * @typedef {object} RunInfo
 * @property {string} runId
 * @property {string} sessionId
 * @property {string} agent
 * @property {RunStatus} status
 * @property {any} input
 * @property {Record<string, any>} metadata
 * @property {any} output
 * @property {RunError | null} error
 * @property {Pause[]} pauses The open ones.
 * @property {boolean} cancelRequested
 * @property {Usage} usage
 * @property {number} lastSeq
 * @property {string} createdAt
 */

/**
 * @typedef {{ seq: number, at: string, truncated?: boolean } & (
 *   | { type: "run.started", agent: string, sessionId: string }
 *   | { type: "run.resumed" }
 *   | { type: "step.started", step: string }
 *   | { type: "step.finished", step: string, ok: boolean, output?: any }
 *   | { type: "text.delta", step: string, partId: string, text: string }
 *   | { type: "text.discarded", partId: string, reason: string }
 *   | { type: "tool.started", callId: string, tool: string, args?: any }
 *   | { type: "tool.finished", callId: string, tool: string, ok: boolean, durationMs: number, summary?: string }
 *   | { type: "progress", message: string, percent?: number, etaSeconds?: number }
 *   | { type: "data", name: string, value: any }
 *   | { type: "pause.opened", pause: Pause, usage?: Usage }
 *   | { type: "pause.closed", pause: Pause }
 *   | { type: "run.completed", output: any, usage: Usage }
 *   | { type: "run.failed", error: RunError, usage: Usage, undoFailed?: string[] }
 *   | { type: "run.cancelled", usage: Usage, undoFailed?: string[] }
 * )} RunEvent
 */

/** @typedef {{ seq: number, partId: string, step: string, text: string }} Part The text of one model call. */

/**
 * @typedef {object} ToolCall
 * @property {number} seq
 * @property {string} callId
 * @property {string} tool
 * @property {any} [args]
 * @property {boolean} [ok] Absent until it has finished.
 * @property {number} [durationMs]
 * @property {string} [summary]
 */

/**
 * @typedef {object} RunView
 * @property {string} text All text so far, without what was discarded. A blank line stands between parts.
 * @property {Part[]} parts
 * @property {ToolCall[]} tools
 * @property {{ seq: number, name: string, value: any }[]} data
 * @property {{ message: string, percent?: number, etaSeconds?: number } | null} progress
 * @property {RunEvent[]} events
 * @property {boolean} synced False while the events of the past are still being read.
 * @property {Error | null} lost Why the run can no longer be followed, such as the deletion of its session.
 */

/** @typedef {RunInfo & RunView} RunState */
/** @typedef {{ sessionId: string, agent: string, title: string, createdAt: string, updatedAt: string }} SessionInfo */
/** @typedef {{ id: string, role: "user" | "assistant", content: string, runId: string, createdAt: string }} StoredMessage */

/**
 * @typedef {object} Message
 * @property {string} id
 * @property {"user" | "assistant"} role
 * @property {string} content
 * @property {string | null} runId Null while it is being sent.
 * @property {"sending" | "streaming" | "complete" | "failed" | "cancelled"} status
 */

/**
 * @typedef {object} SessionState
 * @property {string} sessionId
 * @property {Message[]} messages Oldest first, with the answer that is being written.
 * @property {RunState[]} runs Oldest first.
 * @property {Pause[]} pauses The open ones.
 * @property {boolean} busy Whether a run is being sent, is queued or is running.
 * @property {boolean} loading True until the history has been read, or has failed to be.
 * @property {boolean} hasMore Whether `loadMore()` would find older messages or runs.
 * @property {Error | null} error Why the last call, or the reading of the history, failed.
 */

export {};
