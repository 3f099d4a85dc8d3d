// The open pauses that this user may decide, whoever's run they belong to.
import { $, dialog, draw, h, icon, set, toast } from "./dom.js";
import { label } from "./format.js";
import { pauseCard } from "./pauses.js";

// An approver is sent no events of other people's runs, so the inbox asks.
const POLL_MS = 5000;
const PAGE = 50;

export function openInbox(client) {
  const list = h("div", { class: "stack" });
  const id = ({ runId, pauseId }) => `${runId} ${pauseId}`;
  // A list that was read before a decision may arrive after it.
  const decided = new Set();
  let page = { pauses: [], cursor: null };
  let closed = false;

  async function decide(pause, decision) {
    const { status, name } = await client.decide(pause, decision);
    decided.add(id(pause));
    toast(`${label(status)}: ${name}`);
    render();
    refresh();
  }

  function render() {
    if (closed) return;
    const pauses = page.pauses.filter((pause) => !decided.has(id(pause)));
    const badge = pauses.length > 0 && h("span", { class: "badge" }, `${pauses.length}${page.cursor ? "+" : ""}`);
    set($("inbox"), icon("inbox"), h("span", { class: "caption" }, "Inbox"), badge);
    draw(list, [
      !pauses.length && { key: "none", build: () => h("p", { class: "muted" }, "Nothing is waiting for you.") },
      ...pauses.map((pause) => ({ key: id(pause), build: () => pauseCard(pause, { decide, showRequester: true }) })),
    ]);
  }

  async function refresh() {
    // The header shows when the server cannot be reached, and the next poll tries again.
    page = await client.pauses({ limit: PAGE }).catch(() => page);
    render();
  }

  function show() {
    refresh();
    return dialog("Inbox", list);
  }

  const timer = setInterval(() => document.hidden || refresh(), POLL_MS);
  render();
  refresh();
  return {
    show,
    refresh,
    close() {
      closed = true;
      clearInterval(timer);
    },
  };
}
