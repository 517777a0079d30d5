// Users against their limits.

import { fetchPage } from "./api.js";
import { h } from "./dom.js";
import { number, partitionName, percent, resources } from "./format.js";
import { filters, heading, link, meter, muted, name, pager, search, table } from "./parts.js";

export default async function users({ search: text, queue, pages }) {
  const page = await fetchPage("users", { search: text, queue }, pages);
  return [
    heading("Users", filters({ queue }), search("Search users")),
    h("section", { class: "card" }, table([
      ["User", (u) => link("apps", { user: u.name, queue: u.queue }, u.name)],
      ["Queue", (u) => link("queues", { queue: u.queue, partition: u.partition }, u.queue)],
      ["Partition", (u) => name(partitionName(u.partition))],
      ["Against the limit", (u) => (u.limit ? meter(u.used, u.limit, u.reserved) : muted("no limit")), "wide"],
      ["Uses", (u) => name(resources(u.used))],
      ["Waits for", (u) => name(resources(u.pending))],
      ["Recent use", (u) => percent(u.recent_share, 1), "number"],
      ["Weight", (u) => u.weight, "number"],
      ["Apps", (u) => number(u.apps.running + u.apps.pending), "number"],
    ], page.items, (u) => JSON.stringify([u.name, u.queue, u.partition]), "No user with an unfinished app matches."), pager(page)),
  ];
}
