// The apps that are unfinished, from the scheduler, and those that have ended, from history.

import { duration, resources, sum } from "./format.js";
import { countColumn, pastCard, stateBadge, timeColumn } from "./history.js";
import { column, liveList } from "./lists.js";
import { appLink, badge, card, choices, count, filters, heading, link, muted, name, none, queueLink, search, sourceLink, sourceOf } from "./parts.js";

export const tasks = (app, field) => sum(Object.values(app.kinds).map((kind) => kind[field]));
export const reasonBadge = (reason) => badge(reason, ["no_node_fits", "set_aside"].includes(reason) ? "bad" : "warn");

function reasons(app) {
  const all = Object.keys(app.waiting);
  return all.length ? all.map(reasonBadge) : none();
}

const appColumn = column("App", "name", (a) => [appLink({ ...a, source: sourceOf(a) }), sourceLink(sourceOf(a))]);
const userColumn = column("User", "user", (a) => link("apps", { user: a.user }, a.user));

const unfinished = {
  sort: "name", keyOf: (a) => `${sourceOf(a) ?? ""}/${a.name}`, ifEmpty: "No unfinished app matches.",
  columns: [
    appColumn,
    column("State", "activity", (a) => stateBadge(a.activity)),
    column("Queue", "queue", (a) => queueLink(a.queue, a.partitions[0])),
    userColumn,
    column("Uses", "used", (a) => name(resources(a.used)), "amounts"),
    column("Age", "age", (a) => duration(Date.parse(a.time) - Date.parse(a.since)), "number"),
    column("Running", "running", (a) => count(tasks(a, "running")), "number"),
    column("Waiting", "waiting", (a) => count(tasks(a, "pending")), "number"),
    column("Held by", "reason", reasons),
  ],
};

const ended = {
  id: "ended", sort: "-submitted", keyOf: (a) => a.id, ifEmpty: "No ended app matches.",
  columns: [
    appColumn,
    column("State", "state", (a) => stateBadge(a.state)),
    column("Queue", "queue", (a) => queueLink(a.queue, a.partition)),
    userColumn,
    timeColumn("Submitted", "submitted"),
    timeColumn("Ended", "ended"),
    countColumn("Succeeded", "succeeded"),
    countColumn("Failed", "failed"),
    column("Latest failure", "message", (a) => a.message ?? none(), "prose"),
  ],
};

export default async function apps({ search: text, queue, user, source, state = "" }) {
  const wanted = { search: text?.trim(), queue, user, source };
  const states = ["", "ended"].includes(state) ? "succeeded,failed,cancelled,unknown" : state;
  const [live, past] = await Promise.all([
    !state && liveList("apps", wanted, unfinished),
    pastCard("Ended", null, "history/apps", { ...wanted, state: states }, ended),
  ]);
  return [
    heading("Apps", filters({ source, queue, user }),
      choices("State", ["", "ended", "succeeded", "failed", "cancelled"].map((s) => [s || "all", { state: s }, s === state])),
      search("Search apps")),
    live && card("Unfinished", muted("with those that are idle, and still open to requests"), live),
    past,
  ];
}
