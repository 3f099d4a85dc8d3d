// One run in the conversation: its input, then what its events tell in their order, then how it stands.
import { dataView, slotOf } from "./data.js";
import { button, dialog, draw, h, icon } from "./dom.js";
import { choicesOf, resolve } from "./form.js";
import {
  brief,
  card,
  count,
  disclosure,
  duration,
  facts,
  isObject,
  json,
  label,
  number,
  pill,
  valueView,
} from "./format.js";
import { markdown } from "./markdown.js";
import { pauseCard } from "./pauses.js";

const STATUS = {
  queued: ["Queued"],
  running: ["Running", "live"],
  paused: ["Waiting", "warn"],
  completed: ["Completed", "good"],
  failed: ["Failed", "bad"],
  cancelled: ["Stopped"],
};

const isLive = ({ status }) => status === "queued" || status === "running";

export function drawTurn(node, run, context) {
  const { status, progress, error } = run;
  draw(node, [
    { key: "input", build: () => inputView(run.input, context.agent) },
    ...timeline(run, context),
    status === "completed" && run.synced && outputBlock(run),
    error && {
      key: "error",
      build: () => card(h("code", {}, error.code), null, h("p", { class: "problem" }, error.message)),
    },
    progress && isLive(run) && { key: "progress", from: [progress], build: () => progressView(progress) },
    {
      key: "footer",
      from: [status, run.synced, run.cancelRequested, run.usage, run.lost],
      build: () => footer(run, context),
    },
  ]);
}

const leaves = (object) =>
  Object.entries(object).flatMap(([name, value]) => (isObject(value) ? leaves(value) : [[name, value]]));

export function inputView(input, { textField, inputSchema }) {
  const bubble = (...content) => h("div", { class: "input" }, content);
  if (typeof input?.[textField] !== "string") return bubble(valueView(input));
  const extras = leaves(input)
    .filter(([name, value]) => name !== textField && name !== "timezone" && value != null && value !== false)
    .map(([name, value]) => {
      const choice = choicesOf(resolve(inputSchema.properties?.[name], inputSchema))?.find(
        ([known]) => known === value,
      );
      return pill(
        choice?.[1] ?? (value === true ? label(name) : `${label(name)}: ${[value].flat().map(brief).join(", ")}`),
      );
    });
  return bubble(
    h("p", { class: "verbatim" }, input[textField]),
    extras.length > 0 && h("div", { class: "bar" }, extras),
  );
}

/** Blocks, each with the `seq` that places it. */
function timeline(run, context) {
  const stopped = !isLive(run) && run.status !== "paused";
  const tools = run.tools.map((call) => ({
    seq: call.seq,
    key: `tool ${call.seq}`,
    from: [call, stopped],
    build: () => toolRow(call, stopped),
  }));
  const texts = run.parts.map((part) => ({
    seq: part.seq,
    key: `part ${part.partId}`,
    from: [part.text],
    build: () => h("div", { class: "answer" }, markdown(part.text)),
  }));
  const slots = new Map();
  for (const event of run.data) slots.set(slotOf(event), [...(slots.get(slotOf(event)) ?? []), event]);
  const data = [...slots].map(([key, events]) => ({
    seq: events.at(-1).seq,
    key,
    from: [events.length],
    build: () => dataView(events, context),
  }));
  return [...tools, ...texts, ...data, ...stepBlocks(run), ...noteBlocks(run), ...pauseBlocks(run, context)].sort(
    (a, b) => a.seq - b.seq,
  );
}

/** Steps are named only where several of them write, to tell their texts apart. */
function stepBlocks({ parts, events }) {
  const began = new Set(events.filter(({ type }) => type === "step.started").map(({ step }) => step));
  const writers = parts.filter((part, index) => began.has(part.step) && part.step !== parts[index - 1]?.step);
  if (writers.length < 2) return [];
  return writers.map(({ seq, step }) => ({
    seq: seq - 0.5,
    key: `step ${seq}`,
    build: () => h("h3", { class: "step" }, label(step)),
  }));
}

function noteBlocks({ events }) {
  const blocks = [];
  const note = (seq, text) =>
    blocks.push({ seq, key: `note ${seq}`, build: () => row("again", h("span", { class: "muted" }, text)) });
  // The first resume after a pause has opened is only the run waking up.
  let waking = false;
  for (const event of events) {
    if (event.type === "pause.opened") waking = true;
    if (event.type === "text.discarded") note(event.seq, `Unfinished text was taken back (${event.reason}).`);
    if (event.type === "run.resumed") {
      if (!waking) note(event.seq, "A new worker took the run over.");
      waking = false;
    }
    if (event.undoFailed?.length) note(event.seq, `Could not undo: ${event.undoFailed.join(", ")}.`);
  }
  return blocks;
}

function pauseBlocks(run, context) {
  // An open pause is known from the Run before its event has been read.
  const pauses = new Map(run.pauses.map((pause) => [pause.pauseId, { seq: Infinity, pause }]));
  for (const { type, seq, pause } of run.events) {
    if (type === "pause.opened") pauses.set(pause.pauseId, { seq, pause });
    if (type === "pause.closed") pauses.set(pause.pauseId, { seq: pauses.get(pause.pauseId)?.seq ?? seq, pause });
  }
  return [...pauses]
    .map(([id, { seq, pause: logged }]) => {
      const open = run.pauses.some(({ pauseId }) => pauseId === id);
      // A decision shows at once, though its event comes only when the run has woken.
      const pause = open || logged.status !== "open" ? logged : context.decided.get(`${run.runId} ${id}`);
      const mine = !pause?.by || context.groups.includes(pause.by);
      const build = () => pauseCard(pause, mine ? { decide: context.decide } : { actAs: context.actAs });
      return pause && { seq, key: `pause ${id}`, from: [pause.status], build };
    })
    .filter(Boolean);
}

const row = (symbol, ...content) => h("div", { class: "row" }, icon(symbol), content);

/** A result in words says most. One in JSON says less than the arguments do. */
function gist(args, summary) {
  if (summary && (args == null || !/^[[{]/.test(summary))) return summary;
  return isObject(args)
    ? Object.entries(args)
        .map(([name, value]) => `${name}: ${brief(value)}`)
        .join(", ")
    : args;
}

function toolRow({ tool, args, ok, durationMs, summary }, stopped) {
  const [symbol, state] =
    ok === undefined ? (stopped ? ["dash", "cut off"] : ["spinner", "running"]) : ok ? ["check"] : ["close", "failed"];
  const head = [
    icon(symbol),
    h("code", {}, tool),
    h("span", { class: "gist" }, gist(args, summary)),
    h("span", { class: "muted" }, [state, durationMs != null && duration(durationMs)].filter(Boolean).join(", ")),
  ];
  if (args == null && summary == null) return h("div", { class: "row tool" }, head);
  const detail = facts([
    ["Arguments", args == null ? null : json(args)],
    ["Result", summary && valueView(summary)],
  ]);
  return h("details", { class: "tool" }, h("summary", { class: "row" }, head), detail);
}

function progressView({ message, percent, etaSeconds }) {
  const eta = etaSeconds > 0 && h("span", { class: "muted" }, `about ${duration(Math.ceil(etaSeconds) * 1000)} left`);
  const bar = percent != null && h("progress", { max: 100, value: percent, "aria-label": message });
  return row("spinner", h("span", { class: "gist" }, message), eta, bar);
}

/** Text that was streamed is not shown again. */
function outputBlock({ output, text }) {
  if (typeof output === "string") {
    return (
      !text.includes(output.trim()) && { key: "output", build: () => h("div", { class: "answer" }, markdown(output)) }
    );
  }
  const build = () => (text ? disclosure("Output", json(output)) : card("Output", null, valueView(output)));
  return output != null && { key: "output", build };
}

function footer({ runId, status, cancelRequested, usage, events, lost }, { latest }) {
  const stopping = cancelRequested && isLive({ status });
  const took = events.length > 0 && duration(Date.parse(events.at(-1).at) - Date.parse(events[0].at));
  const figures = [
    took,
    usage?.inputTokens > 0 && `${count(usage.inputTokens, "token")} in, ${number(usage.outputTokens)} out`,
    ...(usage?.models ?? []),
  ];
  return h(
    "footer",
    {},
    stopping ? pill("Stopping") : pill(...STATUS[status]),
    lost && h("span", { class: "problem" }, lost.message),
    !isLive({ status }) && h("span", { class: "muted" }, figures.filter(Boolean).join(" · ")),
    button("Events", () => inspect(() => latest(runId)), { class: "quiet", "aria-haspopup": "dialog" }),
  );
}

/** A run's usage and raw events, kept up to date while the dialog is open. */
function inspect(read) {
  const summary = h("div");
  const log = h("div", { class: "log" });
  const element = dialog("Events and usage", summary, log);
  const usageOf = ({ runId, status, usage }) =>
    facts([
      ["Run", h("code", {}, runId)],
      ["Status", status],
      ...Object.entries(usage ?? {}).map(([name, value]) => [label(name), `${value}`]),
    ]);
  const entry = (event) => {
    const { seq, type, at, ...fields } = event;
    const head = [h("span", { class: "muted" }, seq), h("b", {}, type), h("span", { class: "gist" }, brief(fields))];
    return h("details", {}, h("summary", { class: "row" }, head), json(event));
  };
  const refresh = () => {
    const run = read();
    if (!run) return element.close();
    draw(summary, [{ key: "usage", from: [run.status], build: () => usageOf(run) }]);
    draw(
      log,
      run.events.map((event) => ({ key: event.seq, build: () => entry(event) })),
    );
  };
  const timer = setInterval(refresh, 250);
  element.addEventListener("close", () => clearInterval(timer));
  refresh();
}
