// What the latest status says, for the parts of the page that depend on it.

export const session = {
  /** Whether the user's role allows changes. An admin can change it at any time. */
  canWrite: false,
  /** Whether the server answers. While it does not, whatever the page shows is old. */
  reachable: true,
};

/** @type {(() => void)[]} */
const watchers = [];

/** @param {() => void} watcher called after each change */
export function watchSession(watcher) {
  watchers.push(watcher);
}

/** @param {Partial<typeof session>} news */
export function updateSession(news) {
  const before = JSON.stringify(session);
  Object.assign(session, news);
  if (JSON.stringify(session) !== before) watchers.forEach((watcher) => watcher());
}
