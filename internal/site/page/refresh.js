// Draws the page again as time passes, and whenever the address or a field changes.

import { refiltered } from "./route.js";

const refreshMS = 1000;
const typingMS = 150;

// keepFresh calls ask, and gives its answer to show unless a later question has overtaken it.
// show may return a longer time to rest than the usual. The result is a function that asks again at once.
export function keepFresh(ask, show, isPaused = () => false) {
  let timer, turn = 0;

  function refreshIn(ms) {
    turn++;
    clearTimeout(timer);
    timer = setTimeout(refresh, ms);
  }

  async function refresh() {
    const mine = turn, answer = await ask();
    if (mine !== turn) return;
    const rest = show(answer);
    if (!isPaused() && !document.hidden) refreshIn(Math.max(refreshMS, rest ?? 0));
  }

  addEventListener("hashchange", () => refreshIn(0));
  document.addEventListener("visibilitychange", () => document.hidden || isPaused() || refreshIn(0));
  document.querySelector("main").addEventListener("input", ({ target }) => {
    history.replaceState(null, "", refiltered({ [target.name]: target.value }));
    refreshIn(typingMS);
  });
  refreshIn(0);
  return () => refreshIn(0);
}
