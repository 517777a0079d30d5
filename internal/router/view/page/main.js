// Shows the cells, and keeps them fresh.

import { get } from "./api.js";
import { update } from "./dom.js";
import { clock } from "./format.js";
import { badge } from "./parts.js";
import { current, refiltered } from "./route.js";
import cells from "./view-cells.js";

const refreshMS = 1000;
const typingMS = 150;
// A router that is stalled neither answers nor refuses.
const patienceMS = 2500;

const [main, statusLine, alertLine] = ["main", "#status", "#alert"].map((selector) => document.querySelector(selector));

let timer, shownAt;
// turn tells an answer that a later question has overtaken it.
let turn = 0;

function refreshIn(ms) {
  turn++;
  clearTimeout(timer);
  timer = setTimeout(refresh, ms);
}

async function refresh() {
  const mine = turn, slow = setTimeout(() => warn("the router is slow to answer"), patienceMS);
  const [{ value: status }, content] = await Promise.allSettled([get("status"), cells(current().params)]);
  clearTimeout(slow);
  if (mine !== turn) return;
  if (content.value) {
    update(main, content.value);
    shownAt = Date.now();
  }
  update(statusLine, role(status));
  warn(status?.problem || content.reason?.message);
  if (!document.hidden) refreshIn(refreshMS);
}

function role(status) {
  if (!status?.ready) return badge(status ? "Not ready" : "No answer", "bad");
  return status.leading ? badge("Leader", "good") : badge("Standby");
}

const warn = (problem) => update(alertLine, problem && [`This may be out of date: ${problem}.`, shownAt && ` It is from ${clock(shownAt)}.`]);

addEventListener("hashchange", () => refreshIn(0));
document.addEventListener("visibilitychange", () => document.hidden || refreshIn(0));

main.addEventListener("input", ({ target }) => {
  history.replaceState(null, "", refiltered({ [target.name]: target.value }));
  refreshIn(typingMS);
});

refreshIn(0);
