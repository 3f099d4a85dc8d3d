/** @import { Runwire, Session, SessionOptions } from "./index.js" */
import { useMemo, useSyncExternalStore } from "react";

/**
 * A session's state, and its actions. An action that fails sets `error` and resolves with undefined.
 * @param {Runwire} client
 * @param {SessionOptions} options
 */
export function useSession(client, { agent, sessionId, replay }) {
  const { subscribe, read, actions } = useMemo(
    () => bind(client.session({ agent, sessionId, replay })),
    [client, agent, sessionId, replay],
  );
  return { ...useSyncExternalStore(subscribe, read, read), ...actions };
}

/** @param {Session} session */
function bind(session) {
  const shownAsError = () => undefined;
  return {
    subscribe: session.subscribe.bind(session),
    read: () => session.state,
    actions: {
      /** @param {Parameters<Session["send"]>} args */
      send: (...args) => session.send(...args).catch(shownAsError),
      /** @param {Parameters<Session["decide"]>} args */
      decide: (...args) => session.decide(...args).catch(shownAsError),
      stop: () => session.stop().catch(shownAsError),
      loadMore: () => session.loadMore(),
    },
  };
}
