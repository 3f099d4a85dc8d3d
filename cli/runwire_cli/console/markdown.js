// The Markdown that models write, as DOM nodes. HTML stays text, and images are links, so that nothing loads.
import { h } from "./dom.js";
import { table } from "./format.js";

const FENCE = /^\s*(`{3,}|~{3,})[^`]*$/;
const HEADING = /^ {0,3}(#{1,6})\s+(.*)$/;
const RULE = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( *)([-*+]|\d{1,9}[.)]) +/;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[\s|:-]+$/;
// Deeper nesting is shown as it was written.
const DEEPEST = 12;

export const markdown = (text) => h("div", { class: "markdown" }, blocks(text.split(/\r\n?|\n/), 0));

function blocks(lines, depth) {
  if (depth > DEEPEST) return h("p", {}, lines.join("\n"));
  const nodes = [];
  let at = 0;
  const take = (belongs) => {
    const from = at;
    while (at < lines.length && belongs(lines[at])) at++;
    return lines.slice(from, at);
  };
  const isTable = () => lines[at].includes("|") && TABLE_RULE.test(lines[at + 1] ?? "");
  const isProse = (line) =>
    line.trim() && !isTable() && ![FENCE, HEADING, RULE, QUOTE, ITEM].some((start) => start.test(line));

  while (at < lines.length) {
    const line = lines[at];
    let match;
    if (!line.trim()) at++;
    else if ((match = FENCE.exec(line))) {
      at++;
      const code = take((next) => !next.trim().startsWith(match[1]));
      nodes.push(h("pre", { tabindex: 0 }, h("code", {}, code.join("\n"))));
      at++;
    } else if ((match = HEADING.exec(line))) {
      nodes.push(h(`h${Math.min(6, match[1].length + 2)}`, {}, inline(match[2])));
      at++;
    } else if (RULE.test(line)) {
      nodes.push(h("hr"));
      at++;
    } else if (QUOTE.test(line)) {
      const quoted = take((next) => QUOTE.test(next)).map((next) => next.replace(QUOTE, ""));
      nodes.push(h("blockquote", {}, blocks(quoted, depth + 1)));
    } else if ((match = ITEM.exec(line))) {
      const ordered = /\d/.test(match[2]);
      const items = [];
      for (let item; (item = ITEM.exec(lines[at] ?? "")) && /\d/.test(item[2]) === ordered;) {
        const first = lines[at++].slice(item[0].length);
        const rest = take((next) => !next.trim() || indent(next) > item[1].length + 1);
        const body = rest.map((next) => next.slice(Math.min(indent(next), item[0].length)));
        items.push(h("li", {}, blocks([first, ...body], depth + 1)));
      }
      nodes.push(h(ordered ? "ol" : "ul", { start: ordered && parseInt(match[2], 10) }, items));
    } else if (isTable()) {
      const [head, , ...rows] = take((next) => next.includes("|")).map(cells);
      nodes.push(table(head, rows));
    } else nodes.push(h("p", {}, inline(take(isProse).join("\n"))));
  }
  return nodes;
}

const indent = (line) => /^ */.exec(line)[0].length;

const cells = (line) =>
  line
    .trim()
    .replace(/^\||\|$/g, "")
    .split(/(?<!\\)\|/)
    .map((cell) => inline(cell.trim()));

// Spans are bounded, so that a long text full of unclosed marks takes linear time.
const SPAN = new RegExp(
  [
    /\\(?<escaped>[\\`*_~|[\]()#<>.!+-])/,
    /(?<ticks>`{1,2})(?<code>[^`\n].{0,999}?)\k<ticks>/,
    /!?\[(?<text>[^[\]\n]{0,300})\]\((?<target>(?:[^\s()]|\([^\s()]{0,200}\)){1,2000})(?: "[^"\n]{0,200}")?\)/,
    /(?<address>\bhttps?:\/\/[\w\-.~:/?#@!$&+,;=%]{0,2000}[\w/])/,
    /\*\*(?<strong>[^\s].{0,999}?)(?<!\s)\*\*(?!\*)/,
    /~~(?<del>[^\s].{0,999}?)~~/,
    /(?<![\w*])\*(?<em>[^\s*][^*\n]{0,999}?)(?<!\s)\*(?!\w)/,
    /(?<!\w)_(?<underscored>[^\s_][^_\n]{0,999}?)_(?!\w)/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);

function inline(text, depth = 0) {
  if (depth > DEEPEST) return text;
  const nodes = [];
  let done = 0;
  for (const match of text.matchAll(SPAN)) {
    nodes.push(text.slice(done, match.index), span(match, depth + 1));
    done = match.index + match[0].length;
  }
  return [...nodes, text.slice(done)];
}

function span({ 0: source, groups }, depth) {
  const { escaped, code, text, target, address, strong, del, em, underscored } = groups;
  if (escaped) return escaped;
  if (code) return h("code", {}, code);
  if (address) return link(address, address);
  if (target) return /^(https?:\/\/|mailto:)/i.test(target) ? link(target, text || target) : source;
  return h(strong ? "strong" : del ? "del" : "em", {}, inline(strong ?? del ?? em ?? underscored, depth));
}

const link = (href, text) => h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, text);
