// The cells with their load, the apps that none could run, and where one app went.

import { find, get } from "./api.js";
import { h } from "./dom.js";
import { duration, number, partitionName, resources, sum } from "./format.js";
import { column, wholeList } from "./lists.js";
import { badge, card, count, empty, field, heading, link, meter, muted, name, none, notice, tiles, time } from "./parts.js";
import { to } from "./route.js";

const tones = { ready: "good", silent: "bad", evacuating: "warn" };

// cellLink leads to a view of a cell's own page, if its address is one that is safe to follow.
function cellLink(cell, text, view = "") {
  const url = URL.parse(cell.url ?? "");
  if (!["http:", "https:"].includes(url?.protocol)) return name(text);
  url.hash = view;
  return h("a", { href: url.href, rel: "noreferrer" }, name(text));
}

const state = (cell) => [
  badge(cell.state, tones[cell.state]),
  cell.silent && cell.state !== "silent" && badge("silent", "bad"),
  cell.problem && h("p", { class: "fault prose" }, cell.problem),
];

const total = (cell, of) => sum(cell.partitions.map(of));
const numbers = (title, sort, value) => column(title, sort, (row) => count(value(row)), "number", value);

const cellList = (leading) => ({
  id: "cells", keyOf: (cell) => cell.name, ifEmpty: "The cells file names no cell.",
  columns: [
    column("Cell", "cell", (cell) => cellLink(cell, cell.name), "", (cell) => cell.name),
    column("State", "state", state, "", (cell) => cell.state),
    column("Heard", "", (cell) => time(cell.last_heard), "time"),
    leading && column("Lease", "lease", (cell) => (cell.lease_ms ? `${duration(cell.lease_ms)} left` : badge("none", "warn")), "number", (cell) => cell.lease_ms),
    numbers("Apps", "apps", (cell) => cell.apps),
    numbers("Open requests", "open", (cell) => cell.open_requests),
    numbers("Unanswered", "unanswered", (cell) => cell.unanswered),
    numbers("Apps so far", "routed", (cell) => cell.routed),
    numbers("Moved out", "moved", (cell) => cell.moved),
  ].filter(Boolean),
});

const loadList = {
  id: "load", keyOf: (p) => `${p.cell.name}/${p.name}`, ifEmpty: "No cell that is heard has nodes or work.",
  columns: [
    column("Cell", "cell", (p) => cellLink(p.cell, p.cell.name, to("queues", { partition: p.name })), "", (p) => p.cell.name),
    column("Partition", "partition", (p) => name(partitionName(p.name)), "", (p) => p.name),
    numbers("Ready nodes", "nodes", (p) => p.ready_nodes),
    column("In use", "", (p) => meter(p.used, p.capacity, p.reserved), "wide"),
    numbers("Running", "running", (p) => p.containers.running),
    numbers("Waiting", "waiting", (p) => p.containers.pending),
    column("Waited for", "", (p) => resources(p.pending), "amounts"),
    column("Oldest wait", "oldest", (p) => (p.containers.pending ? duration(p.oldest_wait_ms) : none()), "number", (p) => p.oldest_wait_ms),
  ],
};

const waitingList = {
  id: "waiting", keyOf: (home) => `${home.source}/${home.app}`, ifEmpty: "Every app has a cell.",
  columns: [
    column("App", "", (home) => [link("cells", { app: home.app, source: home.source }, home.app), home.source && muted(" from ", name(home.source))]),
    column("Since", "", (home) => time(home.since), "time"),
    column("Why", "", (home) => home.verdicts.join("; ") || home.why, "prose"),
  ],
};

function explanation(home, asked) {
  if (!home) return empty(asked ? "The router knows no app of that name." : "Type an app's name to see why it went where it did.");
  const { cell } = home;
  return h("div", { class: "wait" }, h("dl", {},
    h("dt", {}, "Cell"), h("dd", {}, cell ? [cellLink(cell, cell.name, to("app", { name: home.app, source: home.source })), " ", state(cell)] : "none yet"),
    h("dt", {}, "Since"), h("dd", {}, time(home.since), home.moves > 0 && muted(`, after ${number(home.moves)} ${home.moves > 1 ? "moves" : "move"}`)),
    h("dt", {}, "Why"), h("dd", {}, home.why),
    h("dt", {}, cell ? "Cells then" : "Cells"), h("dd", {}, h("ul", {}, home.verdicts.map((verdict) => h("li", {}, verdict))))));
}

export default async function cells({ app, source }) {
  const [fleet, home] = await Promise.all([get("cells"), app && find("explain/", { name: app, source })]);
  const loads = fleet.cells.flatMap((cell) => cell.partitions.map((p) => ({ ...p, cell }))).filter((p) => p.ready_nodes + p.containers.running + p.containers.pending > 0);
  const all = (of) => number(sum(fleet.cells.map((cell) => total(cell, of))));
  const more = fleet.waiting_apps - fleet.waiting.length;
  return [
    heading("Cells", muted("Shares and limits hold within each cell, not across them.")),
    !fleet.leading && notice("This router stands by. Only the leader hears the cells, so their room and backlog are on its page."),
    fleet.leading && tiles(
      ["Ready cells", number(fleet.cells.filter((cell) => cell.state === "ready").length), `of ${number(fleet.cells.length)}`],
      ["Ready nodes", all((p) => p.ready_nodes), "in the cells that are heard"],
      ["Running containers", all((p) => p.containers.running), `${all((p) => p.containers.pending)} wait`],
      ["Routed apps", number(sum(fleet.cells.map((cell) => cell.apps))), `${number(fleet.waiting_apps)} more have no cell`]),
    card("State", null, wholeList(fleet.cells, cellList(fleet.leading))),
    fleet.leading && card("Room and backlog", null, wholeList(loads, loadList)),
    card("Apps that no cell could run", more > 0 && muted(`and ${number(more)} later ones`), wholeList(fleet.waiting, waitingList)),
    card("Find an app", [field("app", "App", { type: "search", placeholder: "App" }), field("source", "Source", { placeholder: "Source, if any" })], explanation(home, app)),
  ];
}
