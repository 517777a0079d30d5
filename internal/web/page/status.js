// The header's word on the service, and the warning when what is shown is old.
// It keeps its own time, since a process that is stalled neither answers nor refuses.

import { get } from "./api.js";
import { h, update } from "./dom.js";
import { clock, duration, number } from "./format.js";
import { badge, muted } from "./parts.js";
import { lag, role } from "./view-service.js";

const everyMS = 1000;
const patienceMS = 2500;

const [statusLine, alertLine] = ["#status", "#alert"].map((selector) => document.querySelector(selector));

// Each has when its unanswered question was asked, and the error of its last answer.
const service = { askedAt: null, error: null }, view = { askedAt: null, error: null };
let status, shownAt;

const overdue = ({ askedAt }) => askedAt !== null && performance.now() - askedAt > patienceMS;

export function noteQuestion() {
  view.askedAt ??= performance.now();
}

export function noteAnswer(error) {
  Object.assign(view, { askedAt: null, error });
  if (!error) shownAt = Date.now();
  show();
}

export function watchService() {
  ask();
  setInterval(() => {
    show();
    if (service.askedAt === null && !document.hidden) ask();
  }, everyMS);
}

async function ask() {
  service.askedAt = performance.now();
  const [answer] = await Promise.allSettled([get("status")]);
  status = answer.value;
  Object.assign(service, { askedAt: null, error: answer.reason });
  show();
}

function show() {
  const silent = overdue(service) || service.error;
  if (silent) update(statusLine, badge("No answer", "bad"));
  else if (status) update(statusLine, badge(role(status), tone()), muted(`lag ${number(lag(status))}`));

  const problem = silent ? "allot does not answer" : status?.problem || view.error?.message || (overdue(view) && "allot is slow to answer");
  if (problem) update(alertLine, `This may be out of date: ${problem}. `, age());
  else if (status?.mass_silence) update(alertLine, "More than half of the nodes are silent, so none is declared lost. Check the path from the workers to the broker.");
  else update(alertLine, status?.unseen > 0 && `Unseen containers: ${number(status.unseen)}. They hold room, but their workers have sent no word of them. The Nodes view says where.`);
}

function tone() {
  if (!status.ready) return "bad";
  return status.leading ? "good" : "";
}

// A screen reader would otherwise read the whole alert again each second.
function age() {
  const ms = 1000 * Math.round((Date.now() - shownAt) / 1000);
  return ms > everyMS && h("span", { "aria-live": "off" }, `It is from ${clock(shownAt)}, ${duration(ms)} ago.`);
}
