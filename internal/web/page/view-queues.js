// A queue in one partition, root by default: its figures, its past, and the tree below it.

import { get } from "./api.js";
import { h, svg } from "./dom.js";
import { amount, amountWithUnit, contains, duration, fullest, number, of, partitionName, percent, resourceName, sum } from "./format.js";
import { column, wholeList } from "./lists.js";
import { badge, bar, card, choices, count, empty, heading, link, mark, muted, name, none, pair, search, tiles } from "./parts.js";
import { stacked, waits } from "./plot.js";
import { refiltered } from "./route.js";

const markTones = { paused: "warn", stopped: "", starved: "bad" };

// A partition's default resource is chosen once, or the bars would change their meaning between refreshes.
const defaultResources = new Map();

function defaultResource({ partition, used, capacity }) {
  const resource = defaultResources.get(partition) ?? fullest(used, capacity) ?? "vcores";
  if (of(used, resource) > 0) defaultResources.set(partition, resource);
  return resource;
}

export default async function queues({ queue: path = "root", partition = "", resource, search: text = "", sort }) {
  // Only the marks need the scheduler, and the rest is still of use while that is not ready.
  const [partitions, all, timeline, marks] = await Promise.all([
    get("partitions"), get("queues"), get("timeline", { queue: path, partition }), get("queue-marks").catch(() => ({ items: [] })),
  ]);
  const cluster = partitions.items.find((p) => p.partition === partition);
  const tree = all.items.filter((q) => q.partition === partition && `${q.name}.`.startsWith(`${path}.`));
  const partitionChoices = choices("Partition", partitions.items.map((p) =>
    [partitionName(p.partition), { partition: p.partition, resource: "" }, p === cluster]));
  if (!cluster || tree.length === 0) return [heading(name(path), partitionChoices), empty("There is no such queue in this partition.")];

  resource ??= defaultResource(cluster);
  const [queue] = tree, capacity = of(cluster.capacity, resource), atRoot = path === "root";
  const marked = new Map(marks.items.filter((m) => m.partition === partition).map((m) => [m.queue, m]));
  const marksOf = (q) => Object.keys(markTones).filter((word) => marked.get(q.name)?.[word]);
  const badges = (q) => marksOf(q).map((word) => [" ", badge(word, markTones[word])]);
  const shares = {
    columns: columns({ top: queue, resource, capacity, flat: Boolean(text || sort), badges, isShared: sharing(all.items, partition, resource) }),
    keyOf: (q) => q.name, ifEmpty: "No queue matches.",
  };
  const history = !atRoot && (await get(`queues/${encodeURIComponent(path)}`)).items.find((q) => q.partition === partition)?.history;
  return [
    heading([atRoot ? "Queues" : crumbs(path, partition), badges(queue)],
      !atRoot && [link("apps", { queue: path }, "Its apps"), link("users", { queue: path }, "Its users")], partitionChoices,
      choices("Resource", Object.keys(cluster.capacity).map((r) => [resourceName(r), { resource: r }, r === resource]))),
    figures(queue, cluster, resource),
    limits(queue),
    pair(
      card(`Use of ${resourceName(resource)}`, null,
        stacked("Use", timeline.items, (s) => of(s.used, resource), (n) => amount(n, resource), atRoot ? capacity : 0)),
      card("Waiting containers", null, stacked("Waiting containers", timeline.items, (s) => s.pending, number))),
    card("Shares", [sort && h("a", { href: refiltered({ sort: "" }) }, "Show as a tree"), key(), search("Search queues")],
      wholeList(tree.filter((q) => contains(text, q.name, ...marksOf(q))), shares)),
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

function limits({ max_run_seconds: most, default_max_run_seconds: usual, user_max: userMax }) {
  const amounts = Object.entries(userMax ?? {}).map(([resource, n]) => amountWithUnit(n, resource));
  const sentences = [
    most && `A container may run for ${duration(most * 1000)}. `,
    usual && usual !== most && `One that states no time limit gets ${duration(usual * 1000)}. `,
    amounts.length > 0 && ["One user may hold ", name(amounts.join(", ")), " in a leaf."],
  ].filter(Boolean);
  return sentences.length > 0 && h("p", { class: "muted" }, sentences);
}

const key = () => h("ul", { class: "legend" },
  [["used", "used"], ["over", "above fair"], ["reserved", "reserved"]].map(([style, text]) => h("li", {}, h("i", { class: style }), text)),
  ["fair", "steady", "min", "max"].map((style) => h("li", {}, svg("svg", { viewBox: "-5 -1 10 22", "aria-hidden": true }, mark(style)), style)));

// sharing tells whether a queue has a fair share of a resource. Below a queue whose policy is fair, only memory is shared.
function sharing(all, partition, resource) {
  const fair = new Set(all.filter((q) => q.partition === partition && q.policy === "fair").map((q) => q.name));
  const above = (path) => path.split(".").map((_, i, steps) => steps.slice(0, i).join("."));
  return (q) => resource === "memory_mb" || !above(q.name).some((path) => fair.has(path));
}

function columns({ top, resource, capacity, flat, badges, isShared }) {
  const amountOf = (field) => (q) => of(q[field], resource);
  const share = (title, field, isSet, style = "number") =>
    column(title, field, (q) => (isSet(q) ? amount(of(q[field], resource), resource) : none()), style, amountOf(field));
  const figure = (title, sort, value, words = count) => column(title, sort, (q) => words(value(q), q), "number", value);
  const branch = (q) => {
    const below = q.name.slice(top.name.length).split(".").slice(1);
    const target = { queue: q.name, partition: q.partition };
    if (flat || q === top) return link("queues", target, q.name);
    return [below.map(() => h("span", { class: "indent" })), link("queues", target, below.at(-1))];
  };
  return [
    column("Queue", "name", (q) => h("div", { class: "branch" }, branch(q), badges(q)), "", (q) => q.name),
    column("Share of the partition", "share", (q) => shareBar(q, resource, capacity, isShared(q)), "wide", amountOf("used")),
    share("Used", "used", () => true, "number strong"),
    figure("Recent use", "recent_share", (q) => q.recent_share, (part) => percent(part, 1)),
    share("Fair", "fair_share", isShared),
    share("Steady", "steady_fair_share", isShared),
    share("Min", "min_share", (q) => of(q.min_share, resource) > 0),
    share("Max", "max_share", (q) => of(q.max_share, resource) !== capacity),
    figure("Weight", "weight", (q) => q.weight, String),
    figure("Running", "running", (q) => q.containers.running),
    figure("Waiting", "waiting", (q) => q.containers.pending, (n, q) => (n ? link("apps", { queue: q.name }, number(n)) : count(0))),
    figure("Expired", "expired", (q) => q.totals.expired),
    figure("p90 wait", "p90", (q) => q.wait_ms.p90, (ms, q) => (q.wait_ms.count ? duration(ms) : none())),
  ];
}

function shareBar(q, resource, capacity, isShared) {
  const [used, reserved, fair, steady, min, max] =
    [q.used, q.reserved, q.fair_share, q.steady_fair_share, q.min_share, q.max_share].map((amounts) => of(amounts, resource));
  const marks = Object.entries({ fair, steady, min, max }).filter(([, at]) => at > 0 && at < capacity);
  const within = isShared ? Math.min(used, fair) : used;
  const owed = isShared ? `its fair share is ${percent(fair, capacity)}` : "its fair share is of memory alone";
  return bar(`uses ${percent(used, capacity)}; ${owed}`, capacity,
    [["used", 0, within], ["over", within, used], ["reserved", used, used + reserved]], marks);
}
