// Users against their limits.

import { h } from "./dom.js";
import { number, partitionName, percent, resources } from "./format.js";
import { column, liveList } from "./lists.js";
import { filters, heading, link, meter, muted, name, queueLink, search } from "./parts.js";

const list = {
  sort: "-used", keyOf: (u) => JSON.stringify([u.name, u.queue, u.partition]), ifEmpty: "No user with an unfinished app matches.",
  columns: [
    column("User", "name", (u) => link("apps", { user: u.name, queue: u.queue }, u.name)),
    column("Queue", "queue", (u) => queueLink(u.queue, u.partition)),
    column("Partition", "partition", (u) => name(partitionName(u.partition))),
    column("Against the limit", "limit", (u) => (u.limit ? meter(u.used, u.limit, u.reserved) : muted("no limit")), "wide"),
    column("Uses", "used", (u) => name(resources(u.used)), "amounts"),
    column("Waits for", "pending", (u) => name(resources(u.pending)), "amounts"),
    column("Recent use", "recent_share", (u) => percent(u.recent_share, 1), "number"),
    column("Weight", "weight", (u) => u.weight, "number"),
    column("Apps", "apps", (u) => number(u.apps.running + u.apps.pending), "number"),
  ],
};

export default async function users({ search: text, queue }) {
  const content = await liveList("users", { search: text?.trim(), queue }, list);
  return [heading("Users", filters({ queue }), search("Search users")), h("section", { class: "card" }, content)];
}
