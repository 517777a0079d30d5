// One app: why it waits, its tasks, its allocations and its nodes.

import { get, slicePage } from "./api.js";
import { h } from "./dom.js";
import { byName, duration, number, partitionName, percent, resources, sum } from "./format.js";
import { badge, bar, card, count, empty, heading, link, muted, name, pager, pair, search, table, tiles } from "./parts.js";
import { waits } from "./plot.js";
import { reasonBadge, stateBadge, tasks } from "./view-apps.js";
import { outcomeColumns } from "./view-nodes.js";

// An app that ends is forgotten at once, perhaps while somebody reads about it.
let lastSeen = null;

export default async function app({ name: wanted = "", search: text = "", pages }) {
  let ended = false;
  try {
    lastSeen = await Promise.all([get("apps/", { name: wanted }), get("explain/", { name: wanted })]);
  } catch (error) {
    if (error.status !== 404) throw error;
    if (lastSeen?.[0].name !== wanted) return [heading(name(wanted)), empty("No unfinished app has this name.")];
    ended = true;
  }
  const [a, explanation] = lastSeen;
  const page = slicePage(a.nodes.filter((n) => n.node.includes(text)).sort((x, y) => byName(x.node, y.node)), pages);
  return [
    heading([name(a.name), " ", ended ? badge("ended") : stateBadge(a)],
      muted("of ", link("apps", { user: a.user }, a.user), " in ", link("queues", { queue: a.queue }, a.queue))),
    ended && h("p", { class: "notice" }, "This app has ended. Below is how it was last seen."),
    tiles(
      ["Running", number(tasks(a, "running")), name(resources(a.used))],
      ["Waiting", number(tasks(a, "pending")), name(resources(a.pending))],
      ["Median wait", a.wait_ms.count ? duration(a.wait_ms.p50) : "–", a.wait_ms.count ? `at most ${duration(a.wait_ms.max)}` : "no allocation yet"],
      ["Age", duration(Date.parse(a.time) - Date.parse(a.since)), `${number(a.faulty_nodes.length)} nodes avoided`]),
    explanation.waiting.length > 0 && card("Why it waits", null, explanation.waiting.map(wait),
      explanation.more > 0 && empty(`${number(explanation.more)} more requests wait behind these.`)),
    pair(card("Tasks", null, kinds(a)), card("Allocation history", muted("how long each container waited"), waits(a.history))),
    card("Nodes", search("Search its nodes"), table([
      ["Node", (n) => [link("nodes", { search: n.node }, n.node), " ", n.avoided && badge("avoided", "bad")]],
      ...outcomeColumns((n) => n),
      ["Lost", (n) => count(n.lost), "number"],
    ], page.items, (n) => n.node, text ? "No node matches." : "It has used no node yet."), pager(page)),
  ];
}

const kinds = (a) => table([
  ["Kind", ([kind]) => name(kind)],
  ["Running", ([, k]) => count(k.running), "number"],
  ["Waiting", ([, k]) => count(k.pending), "number"],
  ["Reserved nodes", ([, k]) => count(k.reserved_nodes), "number"],
  ["Slots each", ([, k]) => count(k.slots_per_task), "number"],
  ["Slots held", ([, k]) => count(k.slots_occupied), "number"],
], Object.entries(a.kinds), ([kind]) => kind, "It has no open request.");

function wait(w) {
  const nodes = sum(w.nodes.map((n) => n.count));
  const facts = (title, lines, ifNone) => h("div", {}, h("h4", {}, title), lines.length ? h("ul", {}, lines.map((line) => h("li", {}, line))) : muted(ifNone));
  const lately = [["Of this size", w.same_size_wait_ms], ["In this queue", w.same_queue_wait_ms]].filter(([, s]) => s.count > 0);
  return h("article", { class: "wait", "data-key": w.request },
    h("h3", {}, name(w.request), " ", reasonBadge(w.reason), " ", muted(
      w.gang ? "a gang of " : "", `${number(w.containers)} × `, name(resources(w.resources)), " in partition ", name(partitionName(w.partition)),
      `, waiting for ${duration(w.waited_ms)}`, w.reserved > 0 && `, with room reserved for ${number(w.reserved)}`)),
    h("dl", {}, h("dt", {}, "Because"), h("dd", {}, w.because), h("dt", {}, "It needs"), h("dd", {}, w.remedy)),
    h("div", { class: "facts" },
      facts("Nodes", w.nodes.map((n) => h("div", { class: "meter" },
        bar(`of ${number(nodes)}`, nodes, [["used", 0, n.count]]), name(`${number(n.count)} ${n.cause}`))), "None counted."),
      facts("Ahead of it", w.ahead.map((r) => [
        r.app ? link("app", { name: r.app }, r.app) : link("queues", { queue: r.queue, partition: w.partition }, r.queue),
        muted(` waits for ${number(r.containers)}; recent use ${percent(r.recent_share, 1)}`)]), "Nobody."),
      facts("Recent use", [`Its user: ${percent(w.recent_share, 1)}`, `Its queue: ${percent(w.queue_recent_share, 1)}`]),
      facts("Recent waits", lately.map(([which, s]) => [`${which}: ${duration(s.p50)}`, muted(` median, ${duration(s.p90)} p90`)]), "None yet.")));
}
