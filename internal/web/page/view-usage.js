// What each tenant has held over a period.

import { recall } from "./api.js";
import { h } from "./dom.js";
import { amount, moment, number, of, partitionName, resourceName } from "./format.js";
import { caveat, reach } from "./history.js";
import { column, wholeList } from "./lists.js";
import { card, choices, empty, field, filters, heading, link, muted, name } from "./parts.js";
import { stepped } from "./plot.js";

const minuteMS = 60_000, hourMS = 60 * minuteMS, dayMS = 24 * hourMS;
const periods = new Map([["1h", hourMS], ["6h", 6 * hourMS], ["1d", dayMS], ["7d", 7 * dayMS], ["30d", 30 * dayMS], ["90d", 90 * dayMS]]);
const steps = [["1m", minuteMS], ["5m", 5 * minuteMS], ["1h", hourMS], ["6h", 6 * hourMS], ["1d", dayMS], ["7d", 7 * dayMS]];
const mostSteps = 300;

const hours = new Intl.NumberFormat("en", { maximumFractionDigits: 2, maximumSignificantDigits: 2, roundingPriority: "morePrecision" });

// span is the period as history takes it. A last day counts whole.
function span({ period, from, to }) {
  const end = to ? Date.parse(to) + dayMS : Date.now();
  const start = from ? Date.parse(from) : end - periods.get(period);
  const [step] = steps.find(([, ms]) => end - start <= mostSteps * ms) ?? steps.at(-1);
  // Without dates, the period is measured by the server's clock.
  return { from: from || (to ? start : period), to: to && end, step };
}

export default async function usage({ period = "1h", from, to, by = "user", tag, resource, user, queue, source }) {
  const grouping = tag ? `tag:${tag}` : by;
  const report = await recall("history/usage", { ...span({ period, from, to }), by: grouping, user, queue, source });
  const known = report.resources ?? [];
  resource ??= known.includes("vcores") ? "vcores" : known[0];
  const date = (key, label) => h("label", {}, `${label} `, field(key, label, { type: "date" }));
  return [
    heading("Usage", filters({ source, queue, user }), choices("Resource", known.map((r) => [resourceName(r), { resource: r }, r === resource]))),
    h("div", { class: "controls" },
      choices("Last", [...periods.keys()].map((p) => [p, { period: p, from: "", to: "" }, p === period && !from && !to])),
      date("from", "From (UTC)"), date("to", "Through"),
      choices("By", ["user", "queue", "partition", "source"].map((b) => [b, { by: b, tag: "" }, b === grouping])),
      field("tag", "By a tag's key", { placeholder: "or a tag's key" })),
    caveat(report),
    report.rows?.length === 0 && empty(["Nothing ran in this period. ", reach(report.history)]),
    report.rows?.length > 0 && figures(report, grouping, resource),
  ];
}

function figures(report, grouping, resource) {
  const unnamed = grouping === "source" ? "(the main topic)" : "(no such tag)";
  const tenant = ({ group: [value] }) => (grouping === "partition" ? partitionName(value) : value || unnamed);
  const edges = [...report.steps, report.to].map((edge) => Math.max(Date.parse(edge), Date.parse(report.from)));
  const series = report.rows.filter((row) => of(row.steps, resource)).map((row) => ({ text: tenant(row), values: row.steps[resource] }));
  const title = `Mean use of ${resourceName(resource)}`;
  const tenantCell = (row) => (["user", "queue", "source"].includes(grouping) && row.group[0] ? link("apps", { [grouping]: tenant(row) }, tenant(row)) : name(tenant(row)));
  const columns = [
    column(grouping[0].toUpperCase() + grouping.slice(1), "tenant", tenantCell, "", tenant),
    column("Containers", "containers", (row) => number(row.containers), "number", (row) => row.containers),
    ...report.resources.map(hoursColumn),
  ];
  return [
    card(title, muted(`${moment(report.from)} to ${moment(report.to)}`), h("div", { class: "tall" }, stepped(title, edges, series, (n) => amount(n, resource)))),
    card("Totals", muted(reach(report.history)), wholeList(report.rows, { columns, sort: `-hours:${resource}`, keyOf: (row) => row.group[0] })),
  ];
}

function hoursColumn(resource) {
  const [unit, size] = resource === "memory_mb" ? ["GiB", 1024] : [resource, 1];
  const value = (row) => of(row.seconds, resource) / 3600 / size;
  return column(`${unit} × hours`, `hours:${resource}`, (row) => hours.format(value(row)), "number", value);
}
