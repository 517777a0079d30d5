// This process: whether it leads, how far behind it is, and the configuration in force.

import { get, recall } from "./api.js";
import { h } from "./dom.js";
import { duration, number, sum } from "./format.js";
import { reach } from "./history.js";
import { column, wholeList } from "./lists.js";
import { card, count, empty, heading, muted, name, tiles } from "./parts.js";

export const role = (status) => (!status.ready ? "Not ready" : status.leading ? "Leader" : "Standby");
export const lag = (status) => (status.leading ? sum(Object.values(status.lag)) : status.journal_lag);

const topics = {
  keyOf: ([topic]) => topic, ifEmpty: "Only the leader reads the input.",
  columns: [column("Topic", "topic", ([topic]) => name(topic), "", ([topic]) => topic), column("Records", "records", ([, n]) => count(n), "number", ([, n]) => n)],
};

export default async function service() {
  // The rest of this view is of most use just when the configuration cannot be read.
  const [status, config, history] = await Promise.all([get("status"), get("config").catch((error) => ({ error })), recall("history")]);
  return [
    heading("Service", h("a", { href: "metrics" }, "Prometheus metrics"), h("a", { href: "api/v1/openapi.json" }, "OpenAPI description")),
    tiles(
      ["Role", role(status), status.problem || (status.leading ? "it makes the decisions" : "it follows the journal")],
      ["Lag", number(lag(status)), status.leading ? "input records not yet read" : "journal records not yet applied"],
      ["Decisions", number(status.seq), "the last seq"],
      history.refusal ? ["History", "none", history.refusal] :
        ["History", history.lag_ms ? `${duration(history.lag_ms)} behind` : "current", history.problem ?? reach(history) ?? "nothing is missing"],
      ["Version", status.version, ""]),
    card("Input lag", null, wholeList(Object.entries(status.lag), topics)),
    card("Configuration in force", muted(config.hash), config.error ? empty(config.error.message) : h("pre", {}, JSON.stringify(config.config, null, 2))),
  ];
}
