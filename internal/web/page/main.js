// Shows the view that the address names, and keeps it fresh.

import { update } from "./dom.js";
import { empty } from "./parts.js";
import { keepFresh } from "./refresh.js";
import { current } from "./route.js";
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

// A view that is slow to get is got less often, since the scheduler answers between its rounds.
const restFactor = 4;

const views = new Map(Object.entries({ queues, apps, app, users, nodes, node, usage, rejects, service }));
const [main, pause] = ["main", "#pause"].map((selector) => document.querySelector(selector));

let paused = false, shownSubject;

const refreshNow = keepFresh(ask, show, () => paused);

async function ask() {
  const began = performance.now(), { view, params } = current();
  const draw = views.get(view) ?? (async () => empty("There is no such view."));
  noteQuestion();
  const [content] = await Promise.allSettled([draw(params)]);
  return { view, params, content, began };
}

function show({ view, params, content, began }) {
  noteAnswer(content.reason);
  showContent(view, params, content.value);
  return content.reason ? 0 : restFactor * Math.min(performance.now() - began, 3000);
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
  refreshNow();
});

watchService();
