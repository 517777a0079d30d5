// A queue in one partition, root by default: its figures, its past, and the tree below it.

import { get, slicePage } from "./api.js";
import { h, svg } from "./dom.js";
import { amount, duration, fullest, number, of, partitionName, percent, resourceName, sum } from "./format.js";
import { bar, card, choices, count, empty, heading, link, mark, muted, name, pager, pair, search, table, tiles } from "./parts.js";
import { stacked, waits } from "./plot.js";

// A partition's default resource is chosen once, or the bars would change their meaning between refreshes.
const defaultResources = new Map();

function defaultResource({ partition, used, capacity }) {
  const resource = defaultResources.get(partition) ?? fullest(used, capacity) ?? "vcores";
  if (of(used, resource) > 0) defaultResources.set(partition, resource);
  return resource;
}

export default async function queues({ queue: path = "root", partition = "", resource, search: text = "", pages }) {
  const [partitions, all, timeline] = await Promise.all([get("partitions"), get("queues"), get("timeline", { queue: path, partition })]);
  const cluster = partitions.items.find((p) => p.partition === partition);
  const tree = all.items.filter((q) => q.partition === partition && `${q.name}.`.startsWith(`${path}.`));
  const partitionChoices = choices("Partition", partitions.items.map((p) =>
    [partitionName(p.partition), { partition: p.partition, resource: "" }, p === cluster]));
  if (!cluster || tree.length === 0) return [heading(name(path), partitionChoices), empty("There is no such queue in this partition.")];

  resource ??= defaultResource(cluster);
  const [queue] = tree, capacity = of(cluster.capacity, resource), atRoot = path === "root";
  const page = slicePage(tree.filter((q) => q.name.includes(text)), pages);
  const history = !atRoot && (await get(`queues/${encodeURIComponent(path)}`)).items.find((q) => q.partition === partition)?.history;
  return [
    heading(atRoot ? "Queues" : crumbs(path, partition),
      !atRoot && [link("apps", { queue: path }, "Its apps"), link("users", { queue: path }, "Its users")], partitionChoices,
      choices("Resource", Object.keys(cluster.capacity).map((r) => [resourceName(r), { resource: r }, r === resource]))),
    figures(queue, cluster, resource),
    pair(
      card(`Use of ${resourceName(resource)}`, null,
        stacked("Use", timeline.items, (s) => of(s.used, resource), (n) => amount(n, resource), atRoot ? capacity : 0)),
      card("Waiting containers", null, stacked("Waiting containers", timeline.items, (s) => s.pending, number))),
    card("Shares", [key(), search("Search queues")],
      table(columns(queue, resource, capacity, text !== ""), page.items, (q) => q.name, "No queue matches."), pager(page)),
    history && card("Allocation history", muted("how long each container waited"), waits(history)),
  ];
}

function crumbs(path, partition) {
  const steps = path.split(".");
  return [steps.slice(0, -1).map((step, i) => [link("queues", { queue: steps.slice(0, i + 1).join("."), partition }, step), "."]), name(steps.at(-1))];
}

function figures(queue, { nodes, capacity }, resource) {
  const used = of(queue.used, resource), all = of(capacity, resource), { containers, apps, totals, wait_ms: wait } = queue;
  return tiles(
    [name(`Use of ${resourceName(resource)}`), percent(used, all), `${amount(used, resource)} of ${amount(all, resource)}`],
    ["Running", number(containers.running), `${number(totals.preempted)} preempted so far`],
    ["Waiting", number(containers.pending), containers.pending ? `the oldest for ${duration(queue.oldest_wait_ms)}` : "nothing waits"],
    ["Median wait", wait.count ? duration(wait.p50) : "–",
      (wait.count ? `p99 ${duration(wait.p99)}` : "no allocation yet") + (totals.expired ? `; ${number(totals.expired)} expired` : "")],
    ["Apps", number(apps.running + apps.pending), `${number(apps.pending)} yet to start`],
    ["Ready nodes", number(nodes.ready ?? 0), `of ${number(sum(Object.values(nodes)))}`]);
}

const key = () => h("ul", { class: "legend" },
  [["used", "used"], ["over", "above fair"], ["reserved", "reserved"]].map(([style, text]) => h("li", {}, h("i", { class: style }), text)),
  ["fair", "steady", "min", "max"].map((style) => h("li", {}, svg("svg", { viewBox: "-5 -1 10 22", "aria-hidden": true }, mark(style)), style)));

function columns(top, resource, capacity, flat) {
  const share = (field, unset) => (q) => (of(q[field], resource) === unset ? muted("–") : amount(of(q[field], resource), resource));
  const branch = (q) => {
    const below = q.name.slice(top.name.length).split(".").slice(1);
    const target = { queue: q.name, partition: q.partition };
    if (flat || q === top) return link("queues", target, q.name);
    return [below.map(() => h("span", { class: "indent" })), link("queues", target, below.at(-1))];
  };
  return [
    ["Queue", branch],
    ["Share of the partition", (q) => shareBar(q, resource, capacity), "wide"],
    ["Used", share("used"), "number strong"],
    ["Recent use", (q) => percent(q.recent_share, 1), "number"],
    ["Fair", share("fair_share"), "number"],
    ["Steady", share("steady_fair_share"), "number"],
    ["Min", share("min_share", 0), "number"],
    ["Max", share("max_share", capacity), "number"],
    ["Weight", (q) => q.weight, "number"],
    ["Running", (q) => count(q.containers.running), "number"],
    ["Waiting", (q) => (q.containers.pending ? link("apps", { queue: q.name }, number(q.containers.pending)) : count(0)), "number"],
    ["Expired", (q) => count(q.totals.expired), "number"],
    ["p90 wait", (q) => (q.wait_ms.count ? duration(q.wait_ms.p90) : muted("–")), "number"],
  ];
}

function shareBar(q, resource, capacity) {
  const [used, reserved, fair, steady, min, max] =
    [q.used, q.reserved, q.fair_share, q.steady_fair_share, q.min_share, q.max_share].map((amounts) => of(amounts, resource));
  const marks = Object.entries({ fair, steady, min, max }).filter(([, at]) => at > 0 && at < capacity);
  return bar(`uses ${percent(used, capacity)}; its fair share is ${percent(fair, capacity)}`, capacity,
    [["used", 0, Math.min(used, fair)], ["over", fair, used], ["reserved", used, used + reserved]], marks);
}
