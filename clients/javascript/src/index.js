export { Runwire } from "./client.js";
export { RunwireError } from "./http.js";
export * from "./types.js";

/** @typedef {import("./run.js").Run} Run */
/** @typedef {import("./session.js").Session} Session */
