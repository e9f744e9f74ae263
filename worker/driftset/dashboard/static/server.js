// Keeps asking the server for what the address names.

import { chosen } from "./address.js";

const REFRESH_MS = 1000;

/** The address of a request. The overview's table is that of the streams. */
export function requestOf(path, changes = {}) {
  const table = chosen.stream === undefined ? "streams" : chosen.table;
  return `${path}?${new URLSearchParams({ q: JSON.stringify({ ...chosen, table, ...changes }) })}`;
}

/**
 * Call `take(answer, request)` about once a second, with null if no answer came in time.
 * One request runs at a time, so typing builds no queue, and a costly one is repeated less often.
 */
export async function follow(path, timeoutMs, take) {
  let wake = () => {};
  for (const event of ["choose", "visibilitychange"]) addEventListener(event, () => wake());
  for (;;) {
    const [request, started] = [requestOf(path), performance.now()];
    const answer = await fetch(request, { signal: AbortSignal.timeout(timeoutMs) })
      .then((response) => (response.ok ? response.json() : null))
      .catch(() => null);
    take(answer, request);
    if (request !== requestOf(path)) continue;
    const pause = Math.max(REFRESH_MS, answer ? 2 * (performance.now() - started) : 0);
    let timer;
    await new Promise((resolve) => {
      wake = resolve;
      if (!document.hidden) timer = setTimeout(resolve, pause);
    });
    clearTimeout(timer);
  }
}
