// Shows the cells, and keeps them fresh.

import { get } from "./api.js";
import { update } from "./dom.js";
import { clock } from "./format.js";
import { badge } from "./parts.js";
import { keepFresh } from "./refresh.js";
import { current } from "./route.js";
import cells from "./view-cells.js";

// A router that is stalled neither answers nor refuses.
const patienceMS = 2500;

const [main, statusLine, alertLine] = ["main", "#status", "#alert"].map((selector) => document.querySelector(selector));

let shownAt;

async function ask() {
  const slow = setTimeout(() => warn("the router is slow to answer"), patienceMS);
  const answers = await Promise.allSettled([get("status"), cells(current().params)]);
  clearTimeout(slow);
  return answers;
}

function show([{ value: status }, content]) {
  if (content.value) {
    update(main, content.value);
    shownAt = Date.now();
  }
  update(statusLine, role(status));
  warn(status?.problem || content.reason?.message);
}

function role(status) {
  if (!status?.ready) return badge(status ? "Not ready" : "No answer", "bad");
  return status.leading ? badge("Leader", "good") : badge("Standby");
}

const warn = (problem) => update(alertLine, problem && [`This may be out of date: ${problem}.`, shownAt && ` It is from ${clock(shownAt)}.`]);

keepFresh(ask, show);
