// The main pane: one session with one agent.
import { composer } from "./composer.js";
import { $, button, draw, h, set, toast } from "./dom.js";
import { brief, label } from "./format.js";
import { drawTurn, inputView } from "./turn.js";

// A reader who has scrolled further than this from the end is left where they are.
const NEAR_END_PX = 60;
const ANNOUNCEMENTS = {
  paused: "The run is waiting for a decision.",
  completed: "The answer is complete.",
  failed: "The run failed.",
  cancelled: "The run was stopped.",
};

/** Shows the session, and returns what closes it. `changed` is called when a run begins, pauses or ends. */
export function openConversation({ client, agent, agents, sessionId, changed, ...shared }) {
  const session = client.session({ agent: agent.name, sessionId, replay: true });
  const scroller = $("scroller");
  const thread = h("div", { class: "thread" });
  const decided = new Map();
  let sending = null;
  let frame = 0;
  let stages = "";

  const stop = () => session.stop().catch((error) => toast(error.message));
  const box = composer(agent, { send, stop });
  const context = {
    ...shared,
    decided,
    latest: (runId) => session.state.runs.find((run) => run.runId === runId),
    async decide(pause, decision) {
      decided.set(`${pause.runId} ${pause.pauseId}`, await session.decide(pause, decision));
      if (document.activeElement === document.body && matchMedia("(hover: hover)").matches) box.focus();
      schedule();
    },
  };

  async function send(input) {
    sending = { input, runs: session.state.runs.length };
    scroller.scrollTop = scroller.scrollHeight;
    try {
      await session.send(input);
    } finally {
      sending = null;
      schedule();
    }
  }

  function schedule() {
    frame ||= requestAnimationFrame(render);
  }

  function render() {
    frame = 0;
    const { runs, loading, hasMore, busy, pauses, error } = session.state;
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END_PX;
    const outgoing = sending?.runs === runs.length && sending;
    const empty = !loading && !runs.length && !outgoing;
    const turn = (run) => ({
      key: run.runId,
      build: () => h("article", { class: "turn" }),
      update: (node) =>
        drawTurn(node, run, { ...context, agent: agents.find(({ name }) => name === run.agent) ?? agent }),
    });
    draw(thread, [
      empty && { key: "welcome", build: () => welcome(agent, box.run) },
      hasMore && { key: "more", build: () => button("Show earlier turns", () => session.loadMore()) },
      ...runs.map(turn),
      outgoing && {
        key: "sending",
        build: () => h("article", { class: "turn sending" }, inputView(outgoing.input, agent)),
      },
      (error?.transient || error?.status === 401) && {
        key: "error",
        from: [error],
        build: () => h("p", { class: "problem" }, error.message),
      },
    ]);
    box.stoppable(busy || pauses.some(({ by }) => !by));
    if (atEnd && !empty) scroller.scrollTop = scroller.scrollHeight;

    const now = runs.map((run) => run.status).join();
    if (now === stages) return;
    if (stages) set($("announcer"), ANNOUNCEMENTS[runs.at(-1)?.status]);
    stages = now;
    changed();
  }

  const onKey = (event) => {
    const handled = event.isComposing || document.querySelector("dialog, body.menu-open");
    if (event.key === "Escape" && session.state.busy && !handled) stop();
  };
  document.addEventListener("keydown", onKey, true);
  set($("thread"), thread);
  set($("composer"), box.node);
  if (matchMedia("(hover: hover)").matches) box.focus();
  const unsubscribe = session.subscribe(schedule);

  return () => {
    unsubscribe();
    cancelAnimationFrame(frame);
    // Nothing that is still under way may draw again.
    frame = -1;
    document.removeEventListener("keydown", onKey, true);
    set($("thread"));
    set($("composer"));
  };
}

function welcome(agent, run) {
  const example = (input) => {
    const view = inputView(input, agent);
    return button([...view.children], () => run(input), {
      class: "example",
      "aria-label": `Try: ${brief(input?.[agent.textField] ?? input)}`,
    });
  };
  return h(
    "div",
    { class: "welcome" },
    avatar(agent.name),
    h("h2", {}, label(agent.name)),
    h("p", { class: "muted" }, agent.description),
    h("div", { class: "examples" }, agent.examples.map(example)),
  );
}

/** A letter on a colour that the name decides. */
export function avatar(name) {
  const node = h("span", { class: "avatar", "aria-hidden": "true" }, [...name][0]?.toUpperCase());
  node.style.setProperty(
    "--hue",
    [...name].reduce((hue, letter) => (hue * 35 + letter.codePointAt(0)) % 360, 0),
  );
  return node;
}
