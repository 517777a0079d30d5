// One app. The scheduler tells what it is doing and why it waits, and history what it has done.

import { find, get, recall } from "./api.js";
import { explanationCard, unseenNotice } from "./explanation.js";
import { between, duration, moment, number, partitionName, resources } from "./format.js";
import { caveat, containers, countColumn, pastCard, reach, stateBadge, statusChoices, timeColumn } from "./history.js";
import { column, wholeList } from "./lists.js";
import { appLink, badge, card, count, empty, filters, heading, link, muted, name, none, notice, pair, queueLink, sourceLink, sourceOf, tiles, time } from "./parts.js";
import { waits } from "./plot.js";
import { current } from "./route.js";
import { tasks } from "./view-apps.js";
import { outcomeColumn } from "./view-nodes.js";
import { rejected } from "./view-rejects.js";

export default async function app({ name: wanted = "", source: wantedSource, id, request, status }) {
  const { live, past, answer } = await lookUp(wanted, wantedSource, id);
  if (!live && !past) return unknown(wanted, wantedSource, answer);

  const { name: title, user, queue } = live ?? past;
  const source = sourceOf(live ?? past);
  const [explanation, attempts, requests] = await Promise.all([
    live && find("explain/", { name: title, source }),
    past && pastCard("Containers", [filters({ request }), statusChoices(status)], "history/containers", { app_id: past.id, request, status }, attemptList),
    past && pastCard("Requests", null, "history/requests", { app_id: past.id }, requestList),
  ]);
  const busy = live && tasks(live, "running") + tasks(live, "pending") > 0;
  return [
    heading([name(title), " ", stateBadge(busy || !past ? live.activity : past.state)],
      muted("of ", link("apps", { user }, user), " in ", queueLink(queue, live ? live.partitions[0] : past.partition)), sourceLink(source)),
    !past && (caveat(answer) || notice("History does not have this app yet.")),
    busy || !past ? liveFigures(live) : pastFigures(past),
    past?.message && notice("Latest failure: ", past.message),
    explanation && unseenNotice(explanation),
    explanation && explanationCard(explanation),
    attempts,
    requests,
    live && [
      pair(card("Tasks", null, wholeList(Object.entries(live.kinds), kindList)), card("Allocation history", muted("how long each container waited"), waits(live.history))),
      card("Nodes", null, wholeList(live.nodes, nodeList)),
    ],
    answer?.others?.length > 0 && card("Other apps of this name", null, wholeList(answer.others, namesakeList)),
  ];
}

// lookUp pairs the scheduler's app with history's only if they are the same, since a name can be used again.
async function lookUp(wanted, source, id) {
  let [live, answer] = await Promise.all([find("apps/", { name: wanted, source }), recall("history/app", id ? { id } : { name: wanted, source }, find)]);
  const past = answer?.app;
  if (!past) return { live, answer };
  if (!live && (past.name !== wanted || past.source !== source)) live = await find("apps/", { name: past.name, source: past.source });
  const same = live?.name === past.name && sourceOf(live) === past.source && (!past.ended || Date.parse(past.submitted) >= Date.parse(live.since));
  if (same) return { live, past, answer };
  return live && !id ? { live, answer } : { past, answer };
}

async function unknown(wanted, source, answer) {
  const [history, rejects] = await Promise.all([answer ?? recall("history"), get("rejects")]);
  const refusals = rejects.items.filter((r) => r.app_source === source && [r.app, `${r.app}/${r.request}`].includes(wanted));
  const doubt = caveat(history.refusal ? history : { history });
  return [
    heading(name(wanted), sourceLink(source), link("apps", { search: wanted }, "Search for it")),
    doubt,
    refusals.length > 0 ? card("It was rejected", null, wholeList(refusals, rejected)) :
      empty(doubt ? "No unfinished app has this name. One may have ended." : [`No app has had this name ${source ? "in this source" : "on the main topic"}. `, reach(history)]),
  ];
}

const liveFigures = (a) => tiles(
  ["Running", number(tasks(a, "running")), name(resources(a.used))],
  ["Waiting", number(tasks(a, "pending")), name(resources(a.pending))],
  ["Median wait", a.wait_ms.count ? duration(a.wait_ms.p50) : "–", a.wait_ms.count ? `at most ${duration(a.wait_ms.max)}` : "no allocation yet"],
  ["Age", between(a.since, a.time), `${number(a.faulty_nodes.length)} nodes avoided`]);

const pastFigures = (a) => tiles(
  ["Succeeded", number(a.succeeded), `of ${number(a.waiting + a.running + a.succeeded + a.failed + a.cancelled)}`],
  ["Failed", number(a.failed), `${number(a.cancelled)} cancelled`],
  ["Waited", a.started ? between(a.submitted, a.started) : "–", `submitted ${moment(a.submitted)}`],
  ["Ran", a.started && a.ended ? between(a.started, a.ended) : "–", a.ended && `ended ${moment(a.ended)}`]);

const attemptList = containers((c) => name(`${c.request}/${c.index}.${c.attempt}`), column("Node", "node", (c) => link("node", { name: c.node }, c.node)));

const requestList = {
  id: "requests", sort: "-submitted", keyOf: (r) => `${r.submitted} ${r.request}`, ifEmpty: "It has no request.",
  columns: [
    column("Request", "request", (r) => link("app", { ...current().params, request: r.request, "containers-pages": "" }, r.request)),
    column("State", "state", (r) => [
      stateBadge(r.state), r.expired > 0 && muted(` ${number(r.expired)} waited past max_wait_seconds`), r.cause && muted(` ${r.cause}`)]),
    column("Each needs", "resources", (r) => [name(resources(r.resources)), r.partition && muted(" in ", name(partitionName(r.partition)))]),
    timeColumn("Submitted", "submitted"),
    timeColumn("Ended", "ended"),
    ...["Waiting", "Running", "Succeeded", "Failed", "Cancelled"].map((title) => countColumn(title, title.toLowerCase())),
  ],
};

const kindColumn = (title, field) => column(title, field, ([, k]) => count(k[field]), "number", ([, k]) => k[field]);

const kindList = {
  id: "kinds", keyOf: ([kind]) => kind, ifEmpty: "It has no open request.",
  columns: [
    column("Kind", "kind", ([kind]) => name(kind), "", ([kind]) => kind),
    kindColumn("Running", "running"), kindColumn("Waiting", "pending"), kindColumn("Reserved nodes", "reserved_nodes"),
    kindColumn("Slots each", "slots_per_task"), kindColumn("Slots held", "slots_occupied"),
  ],
};

const nodeList = {
  id: "nodes", sort: "node", keyOf: (n) => n.node, ifEmpty: "It has used no node yet.",
  columns: [
    column("Node", "node", (n) => [link("node", { name: n.node }, n.node), " ", n.avoided && badge("avoided", "bad")], "", (n) => n.node),
    ...["launched", "succeeded", "killed", "failed", "timeout", "connection_errors", "slow", "lost"].map((field) => outcomeColumn(field, (n) => n)),
  ],
};

const namesakeList = {
  id: "others", sort: "-submitted", keyOf: (a) => a.id,
  columns: [
    column("Submitted", "submitted", (a) => appLink(a, moment(a.submitted)), "time", (a) => a.id),
    column("State", "state", (a) => stateBadge(a.state), "", (a) => a.state),
    column("User", "user", (a) => name(a.user), "", (a) => a.user),
    column("Ended", "ended", (a) => time(a.ended), "time", (a) => a.ended ?? ""),
    column("Latest failure", "message", (a) => a.message ?? none(), "prose", (a) => a.message ?? ""),
  ],
};
