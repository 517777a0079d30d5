// Nodes, with their state and their record of faults.

import { get } from "./api.js";
import { h } from "./dom.js";
import { between, number, partitionName, sum } from "./format.js";
import { column, liveList } from "./lists.js";
import { badge, choices, count, heading, link, meter, muted, name, none, search, time } from "./parts.js";

const tones = { ready: "good", draining: "", silent: "warn", faulty: "bad", lost: "bad" };
export const nodeBadge = (state) => badge(state, tones[state]);

// drainNote is the next change that a drain brings, and its reason.
const drainNote = ({ planned, at, until, reason }) =>
  muted(planned ? [" drains ", time(at)] : until && [" until ", time(until)], reason && [" ", name(reason)]);

const outcomes = { launched: "Launched", succeeded: "Succeeded", killed: "Killed" };
const faults = { failed: "Failed", timeout: "Timeout", connection_errors: "Unreached", slow: "Slow", lost: "Lost" };

export function outcomeColumn(field, totalsOf) {
  const value = (item) => totalsOf(item)[field];
  const cell = (item) => h("span", { class: field in faults && value(item) > 0 && "fault" }, count(value(item)));
  return column(outcomes[field] ?? faults[field], field, cell, "number", value);
}

const list = {
  sort: "name", keyOf: (n) => n.name, ifEmpty: "No node matches. A node appears with its first heartbeat.",
  columns: [
    column("Node", "name", (n) => link("node", { name: n.name }, n.name)),
    column("State", "state", (n) => h("span", { title: n.reason }, nodeBadge(n.state), n.drain && drainNote(n.drain))),
    column("Partition", "partition", (n) => name(partitionName(n.partition))),
    column("Rack", "rack", (n) => (n.rack ? name(n.rack) : none())),
    column("Fullest resource", "used", (n) => meter(n.used, n.capacity, n.reserved), "wide"),
    column("Heard", "last_heartbeat", (n) => (n.last_heartbeat ? `${between(n.last_heartbeat, n.time)} ago` : none()), "number"),
    column("Running", "running", (n) => count(n.running), "number"),
    column("Unseen", "unseen", (n) => h("span", { class: n.unseen > 0 && "fault" }, count(n.unseen)), "number"),
    ...["succeeded", ...Object.keys(faults)].map((field) => outcomeColumn(field, (n) => ({ ...n.totals, lost: n.lost }))),
  ],
};

export default async function nodes({ search: text, state = "" }) {
  const [content, partitions] = await Promise.all([liveList("nodes", { search: text?.trim(), state }, list), get("partitions")]);
  const counts = Object.keys(tones).map((s) => [s, sum(partitions.items.map((p) => p.nodes[s] ?? 0))]);
  return [
    heading("Nodes",
      choices("State", [["", sum(counts.map(([, n]) => n))], ...counts].map(([s, n]) => [`${s || "all"} ${number(n)}`, { state: s }, s === state])),
      search("Search nodes")),
    h("section", { class: "card" }, content),
  ];
}
