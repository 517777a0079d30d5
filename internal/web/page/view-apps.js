// The unfinished apps.

import { fetchPage } from "./api.js";
import { h } from "./dom.js";
import { duration, resources, sum } from "./format.js";
import { badge, count, filters, heading, link, muted, name, pager, search, table } from "./parts.js";

export const tasks = (app, field) => sum(Object.values(app.kinds).map((kind) => kind[field]));
export const stateBadge = (app) => badge(app.state, app.state === "running" ? "good" : "");
export const reasonBadge = (reason) => badge(reason, ["no_node_fits", "set_aside"].includes(reason) ? "bad" : "warn");

function reasons(app) {
  const all = Object.keys(app.waiting);
  return all.length ? all.map(reasonBadge) : muted("–");
}

export default async function apps({ search: text, queue, user, pages }) {
  const page = await fetchPage("apps", { search: text, queue, user }, pages);
  return [
    heading("Apps", filters({ queue, user }), search("Search apps")),
    h("section", { class: "card" }, table([
      ["App", (a) => link("app", { name: a.name }, a.name)],
      ["Queue", (a) => link("queues", { queue: a.queue }, a.queue)],
      ["User", (a) => link("apps", { user: a.user }, a.user)],
      ["State", stateBadge],
      ["Uses", (a) => name(resources(a.used))],
      ["Age", (a) => duration(Date.parse(a.time) - Date.parse(a.since)), "number"],
      ["Running", (a) => count(tasks(a, "running")), "number"],
      ["Waiting", (a) => count(tasks(a, "pending")), "number"],
      ["Held by", reasons],
    ], page.items, (a) => a.name, "No unfinished app matches."), pager(page)),
  ];
}
