// Values as people read them.
import { h } from "./dom.js";

export const isObject = (value) => value !== null && typeof value === "object" && !Array.isArray(value);

/** `store_id` and `storeId` both give "Store id". */
export function label(name) {
  const words = `${name}`.replace(/([a-z])([A-Z])/g, "$1 $2").replace(/[_.-]+/g, " ");
  return words.charAt(0).toUpperCase() + words.slice(1).toLowerCase();
}

export const number = (value, digits = 2) => value?.toLocaleString(undefined, { maximumFractionDigits: digits }) ?? "–";

export const percent = (share) => `${Math.round(share * 100)}%`;

export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

export function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 10_000) return `${number(ms / 1000, 1)} s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 48 * 3600 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} days`;
}

export const dateTime = (iso) =>
  iso && new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const brief = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export const json = (value) => h("pre", { tabindex: 0 }, JSON.stringify(value, null, 2));

export const disclosure = (summary, ...content) => h("details", {}, h("summary", {}, summary), content);

export const pill = (text, tone = "") => h("span", { class: `pill ${tone}` }, text);

export const card = (title, aside, ...content) =>
  h("section", { class: "card" }, h("header", {}, h("h3", {}, title), aside), content);

/** A list of `[name, content]`, without those that have no content. */
export const facts = (entries) =>
  h(
    "dl",
    {},
    entries.map(([name, content]) => content != null && content !== "" && [h("dt", {}, name), h("dd", {}, content)]),
  );

export const table = (heads, rows) =>
  h(
    "div",
    { class: "table" },
    h(
      "table",
      {},
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          heads.map((head) => h("th", { scope: "col" }, head)),
        ),
      ),
      h(
        "tbody",
        {},
        rows.map((row) =>
          h(
            "tr",
            {},
            row.map((cell) => h("td", {}, cell)),
          ),
        ),
      ),
    ),
  );

/** Any JSON value, whole and unrounded. */
export function valueView(value) {
  if (Array.isArray(value) && value.length)
    return h(
      "ul",
      { class: "values" },
      value.map((item) => h("li", {}, valueView(item))),
    );
  if (isObject(value) && Object.keys(value).length) {
    return facts(Object.entries(value).map(([name, item]) => [label(name), valueView(item)]));
  }
  return h("span", { class: "verbatim" }, brief(value ?? null));
}

/** A view that expects a certain shape. Any agent may use the same name for another, so a mismatch falls back. */
export function shaped(view, value, ...rest) {
  try {
    return view(value, ...rest);
  } catch {
    return null;
  }
}
