// The box under the conversation: the agent's text field, and a form for the rest of its input.
import { button, h, icon, set } from "./dom.js";
import { disclosure, label } from "./format.js";
import { field, properties } from "./form.js";

export function composer({ name, inputSchema: schema, textField }, { send, stop }) {
  const hint = schema.properties?.[textField]?.description ?? `${label(textField)} for ${name}`;
  const text =
    textField && h("textarea", { rows: 1, required: true, placeholder: hint, "aria-label": label(textField) });
  const fields = h("div", { class: "fields" });
  const problem = h("p", { class: "problem", role: "alert" });
  const stopButton = button([icon("stop"), "Stop"], stop, { hidden: true, title: "Stop (Esc)" });
  const sendButton = h("button", { class: "primary", title: "Send (Enter)" }, icon("send"), "Send");
  const node = h(
    "form",
    { onsubmit: submit },
    text,
    h("div", { class: "bar" }, fields, stopButton, sendButton),
    problem,
  );
  let readFields;

  function fill(input) {
    if (text) text.value = input?.[textField] ?? "";
    if (!schema.properties) {
      const whole = field("Input", schema, input);
      set(fields, whole.node);
      readFields = whole.read;
      return;
    }
    const zone = schema.properties.timezone && { timezone: Intl.DateTimeFormat().resolvedOptions().timeZone };
    const { controls, read } = properties(schema, { ...zone, ...input }, { except: textField });
    const nodes = (needed) => controls.filter((control) => control.needed === needed).map((control) => control.node);
    set(
      fields,
      nodes(true),
      nodes(false).length > 0 && disclosure("Options", h("div", { class: "fields" }, nodes(false))),
    );
    readFields = read;
  }

  async function submit(event) {
    event.preventDefault();
    const typed = text?.value;
    const input = text ? { ...readFields(), [textField]: typed } : readFields();
    if (text) text.value = "";
    set(problem);
    try {
      await send(input);
    } catch (error) {
      if (text) text.value = [typed, text.value].filter(Boolean).join("\n");
      set(problem, error.message);
    }
  }

  // The browser cannot point at a field that is folded away.
  node.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
  text?.addEventListener("keydown", (event) => {
    // Enter also picks a candidate in an input method.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    node.requestSubmit();
  });
  fill();

  const focus = () => (text || node.querySelector("input, select, textarea") || sendButton).focus();
  return {
    node,
    focus,
    /** Sends an example as if it had been typed. */
    run(input) {
      fill(input);
      node.requestSubmit();
      if (matchMedia("(hover: hover)").matches) focus();
    },
    stoppable(stoppable) {
      if (!stoppable && document.activeElement === stopButton) focus();
      stopButton.hidden = !stoppable;
    },
  };
}
