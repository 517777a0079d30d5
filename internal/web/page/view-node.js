// One node: why it is in its state, what it holds, and what has run there.

import { find, recall } from "./api.js";
import { h } from "./dom.js";
import { between, moment, number, of, partitionName, resources, sum } from "./format.js";
import { caveat, containers, pastCard, statusChoices } from "./history.js";
import { column, wholeList } from "./lists.js";
import { appLink, badge, card, empty, heading, link, meter, muted, name, notice, pair, queueLink, tiles, time } from "./parts.js";
import { nodeBadge } from "./view-nodes.js";

export default async function node({ name: wanted = "", status }) {
  const [live, ran] = await Promise.all([
    find("nodes/", { name: wanted }),
    pastCard("What has run here", statusChoices(status), "history/containers", { node: wanted, status }, attemptList),
  ]);
  if (!live) return forgotten(wanted, ran);
  const { totals, last_heartbeat: heard } = live;
  return [
    heading([name(live.name), " ", nodeBadge(live.state)],
      muted("in partition ", link("queues", { partition: live.partition }, partitionName(live.partition)), live.rack && [", rack ", name(live.rack)],
        live.address && [", at ", name(live.address)])),
    live.reason && notice(`It is ${live.state}: `, h("bdi", {}, live.reason), ".",
      live.lost_at && ` It was lost on ${moment(live.lost_at)}.`,
      live.drain_deadline && ` What still runs there is stopped on ${moment(live.drain_deadline)}.`),
    tiles(
      ["Last heartbeat", heard ? `${between(heard, live.time)} ago` : "–", heard ? moment(heard) : "this process has read none"],
      ["Running", number(live.running), `${number(totals.launched)} launched so far`],
      ["Succeeded", number(totals.succeeded), `${number(totals.killed)} killed, ${number(totals.slow)} slow`],
      ["Failed", number(totals.failed), `${number(totals.timeout)} timed out, ${number(totals.connection_errors)} unreached`],
      ["Lost containers", number(live.lost), `since ${moment(live.since)}`]),
    pair(card("Use", null, Object.keys(live.capacity).map((r) => meter(live.used, { [r]: of(live.capacity, r) }, live.reserved))), card("Labels", null, labels(live))),
    live.devices && card("Devices", null, devices(live)),
    live.running > 0 && card("Running now", null, wholeList(live.containers, runningList)),
    ran,
  ];
}

// The scheduler forgets a node that has been lost for long, and history does not.
async function forgotten(wanted, ran) {
  const past = await recall("history/node", { name: wanted }, find);
  if (!past?.node) return [heading(name(wanted)), caveat(past), empty("No node has this name.")];
  return [
    heading([name(wanted), " ", past.state && nodeBadge(past.state)]),
    notice("This node has left the cluster.", past.changed && ` It was last ${past.state}, from ${moment(past.changed)} (${past.reason}).`),
    tiles(["Launched", number(sum(Object.values(past.containers)))], ["Failed", number(past.containers.failed ?? 0)], ["Lost containers", number(past.containers.lost ?? 0)]),
    ran,
  ];
}

const containerLink = (c) => appLink({ name: c.app, source: c.source, id: c.app_id }, c.container);

function labels(n) {
  const all = Object.entries(n.labels);
  return all.length > 0 ? h("ul", {}, all.map(([key, value]) => h("li", {}, name(key), "=", name(value)))) : muted("It has none.");
}

// devices lists each with the containers that hold it, and their parts of a GPU that is shared.
function devices(n) {
  const holders = (resource, device) => {
    const holding = n.containers.filter((c) => (of(c.devices, resource) || []).includes(device));
    const part = (c) => resource === "gpu" && c.resources.gpu < 1 && ` (${number(c.resources.gpu)})`;
    return holding.length > 0 ? holding.map((c, i) => [i > 0 && ", ", containerLink(c), part(c)]) : muted("not given out");
  };
  const items = Object.entries(n.devices).flatMap(([resource, names]) =>
    names.map((device) => h("li", {}, name(resource), " ", name(device), ": ", holders(resource, device))));
  return h("ul", {}, items);
}

const attemptList = containers(containerLink, column("User", "user", (c) => link("apps", { user: c.user }, c.user)));

const runningList = {
  id: "running", sort: "started", keyOf: (c) => c.container,
  columns: [
    column("Container", "container", (c) => containerLink(c), "", (c) => c.container),
    column("User", "user", (c) => link("apps", { user: c.user }, c.user), "", (c) => c.user),
    column("Queue", "queue", (c) => queueLink(c.queue, c.partition), "", (c) => c.queue),
    column("Holds", "resources", (c) => name(resources(c.resources)), "amounts", (c) => sum(Object.values(c.resources))),
    column("Started", "started", (c) => [time(c.started), c.unseen && [" ", badge("unseen", "warn")]], "time", (c) => c.started),
  ],
};
