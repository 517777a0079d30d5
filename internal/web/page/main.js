// Shows the view that the address names, and keeps it fresh.

import { update } from "./dom.js";
import { empty } from "./parts.js";
import { current, refiltered } from "./route.js";
import { noteAnswer, noteQuestion, watchService } from "./status.js";
import app from "./view-app.js";
import apps from "./view-apps.js";
import node from "./view-node.js";
import nodes from "./view-nodes.js";
import queues from "./view-queues.js";
import rejects from "./view-rejects.js";
import service from "./view-service.js";
import usage from "./view-usage.js";
import users from "./view-users.js";

const refreshMS = 1000;
const typingMS = 150;
// A view that is slow to get is got less often, since the scheduler answers between its rounds.
const restFactor = 4;

const views = new Map(Object.entries({ queues, apps, app, users, nodes, node, usage, rejects, service }));
const [main, pause] = ["main", "#pause"].map((selector) => document.querySelector(selector));

let timer, paused = false, shownSubject;
// turn tells an answer that a later question has overtaken it.
let turn = 0;

function refreshIn(ms) {
  turn++;
  clearTimeout(timer);
  timer = setTimeout(refresh, ms);
}

async function refresh() {
  const mine = turn, began = performance.now(), { view, params } = current();
  const draw = views.get(view) ?? (async () => empty("There is no such view."));
  noteQuestion();
  const [content] = await Promise.allSettled([draw(params)]);
  if (mine !== turn) return;
  noteAnswer(content.reason);
  showContent(view, params, content.value);
  const rest = content.reason ? 0 : restFactor * Math.min(performance.now() - began, 3000);
  if (!paused && !document.hidden) refreshIn(Math.max(refreshMS, rest));
}

// showContent keeps what it has if there is no content, unless that was about something else.
function showContent(view, params, content) {
  const subject = JSON.stringify([view, params.name, params.source, params.id, params.queue]), moved = subject !== shownSubject;
  if (moved) main.replaceChildren();
  if (content) update(main, content);
  document.title = `${main.querySelector("h1")?.textContent ?? view} · allot`;
  if (!moved) return;
  for (const tab of document.querySelectorAll("header nav a")) {
    tab.ariaCurrent = [`#${view}`, `#${view}s`].includes(tab.hash) ? "page" : null;
  }
  if (shownSubject) {
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  shownSubject = subject;
}

addEventListener("hashchange", () => refreshIn(0));
document.addEventListener("visibilitychange", () => document.hidden || paused || refreshIn(0));

main.addEventListener("input", ({ target }) => {
  history.replaceState(null, "", refiltered({ [target.name]: target.value }));
  refreshIn(typingMS);
});

addEventListener("keydown", (event) => {
  const box = main.querySelector("input[type=search]");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || !box || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  box.focus();
});

pause.addEventListener("click", () => {
  paused = !paused;
  update(pause, paused ? "Resume" : "Pause");
  pause.classList.toggle("paused", paused);
  refreshIn(0);
});

watchService();
refreshIn(0);
