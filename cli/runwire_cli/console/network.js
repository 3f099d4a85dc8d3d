// The client's fetch and WebSocket, with a switch that cuts both as a tunnel would.

const sockets = new Set();
let requests = new AbortController();
let down = false;

const offline = () => new TypeError("the connection was dropped on purpose");

export const network = {
  fetch(url, init) {
    if (down) return Promise.reject(offline());
    return fetch(url, { ...init, signal: AbortSignal.any([init.signal, requests.signal]) });
  },
  WebSocket: class extends WebSocket {
    constructor(url) {
      if (down) throw offline();
      super(url);
      sockets.add(this);
      this.addEventListener("close", () => sockets.delete(this));
    }
  },
};

export const isDown = () => down;

/** Resolves when the network is back. */
export async function dropFor(ms) {
  down = true;
  for (const socket of sockets) socket.close();
  requests.abort(offline());
  requests = new AbortController();
  await new Promise((resolve) => setTimeout(resolve, ms));
  down = false;
  // As the browser does when a real connection returns.
  dispatchEvent(new Event("online"));
}
