// Who this tab is. The local gateway signs a token for any name; under --require-auth the user brings one.
import { dialog, h, set } from "./dom.js";

const KEY = "runwire.identity";
const DEFAULT = { user: "dev", groups: [] };

const mint = ({ user, groups }) =>
  fetch("/_local/token", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ user, groups }),
  });

/** `{user, groups, token?}`. It is kept per tab, so that two tabs can be two people. */
export const saved = () => JSON.parse(sessionStorage.getItem(KEY)) ?? DEFAULT;

export const save = (identity) => sessionStorage.setItem(KEY, JSON.stringify(identity));

/** Whether the gateway signs tokens. */
export const canSwitch = async () => (await mint(DEFAULT)).ok;

export function tokenSource(identity) {
  let token = identity.token;
  return async ({ refresh } = {}) => {
    if (identity.token || (token && !refresh)) return token;
    const response = await mint(identity);
    return (token = response.ok ? (await response.json()).token : undefined);
  };
}

/** Asks for another identity. `use(identity)` rejects if the server refuses it. */
export function askIdentity({ switchable, current, use }) {
  const user = h("input", { value: current.user, required: true, autofocus: true, autocapitalize: "off" });
  const groups = h("input", {
    value: current.groups.join(", "),
    placeholder: "managers, staff",
    autocapitalize: "off",
  });
  const token = h("input", { type: "password", required: true, autofocus: true, autocomplete: "off" });
  const problem = h("p", { class: "problem", role: "alert" });
  const labelled = (title, input) => h("label", { class: "field" }, h("span", {}, title), input);

  async function onsubmit(event) {
    event.preventDefault();
    const named = {
      user: user.value.trim(),
      groups: groups.value
        .split(",")
        .map((group) => group.trim())
        .filter(Boolean),
    };
    try {
      await use(switchable ? named : fromToken(token.value.trim()));
      element.close();
    } catch (error) {
      set(problem, error.message);
    }
  }

  const content = switchable
    ? [
        h("p", { class: "muted" }, "Each user has their own sessions. A group's members decide its approvals."),
        labelled("User", user),
        labelled("Groups", groups),
      ]
    : [
        h("p", { class: "muted" }, "This stack needs a token. ", h("code", {}, "runwire token USER"), " prints one."),
        labelled("Token", token),
      ];
  const submit = h("div", { class: "bar" }, h("button", { class: "primary" }, "Continue"));
  const element = dialog(
    switchable ? "Switch user" : "Sign in",
    h("form", { class: "stack", onsubmit }, content, problem, submit),
  );
  element.classList.add("small");
}

/** The claims are read only to be shown. The server checks the token. */
function fromToken(token) {
  try {
    const bytes = atob(token.split(".")[1].replace(/-/g, "+").replace(/_/g, "/"));
    const { sub, groups } = JSON.parse(new TextDecoder().decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0))));
    return { user: `${sub}`, groups: [groups ?? []].flat(), token };
  } catch {
    throw new Error("That is not a token. A token is three parts with dots between them.");
  }
}
