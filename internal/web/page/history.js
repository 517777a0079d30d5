// What the views that read history share.

import { h } from "./dom.js";
import { amount, duration, moment, number, resources } from "./format.js";
import { column, pastList } from "./lists.js";
import { badge, card, choices, count, muted, name, none, notice, time } from "./parts.js";

// A history that keeps up is a moment behind most of the time.
const noticeableLagMS = 3000;

const tones = { running: "good", succeeded: "good", waiting: "warn", preempted: "warn", failed: "bad", lost: "bad", timeout: "bad", connection_error: "bad" };
export const stateBadge = (state) => badge(state, tones[state]);

// caveat says why an answer of history cannot be taken for the present, if it cannot.
export function caveat(answer) {
  if (answer?.refusal) return notice(answer.status === 400 ? "History cannot answer: " : "This needs history, but ", answer.refusal, ".");
  const { lag_ms: lag = 0, lag_records: records, problem } = answer?.history ?? {};
  if (!problem && lag < noticeableLagMS) return false;
  return notice(`History is ${duration(lag)} behind, with ${number(records)} records to read`, problem && `: ${problem}`, ".");
}

export const reach = (status) => status?.complete_from && `History is complete from ${moment(status.complete_from)}.`;

// pastCard shows one of history's lists.
export async function pastCard(title, tools, path, filters, list) {
  const answer = await pastList(path, filters, list);
  return card(title, tools, caveat(answer), answer.content);
}

export const timeColumn = (title, field) => column(title, field, (item) => time(item[field]), "time");
export const countColumn = (title, field) => column(title, field, (item) => count(item[field]), "number");

// statusChoices narrows a list of containers.
export const statusChoices = (chosen = "") =>
  choices("Status", ["", "running", "succeeded", "failed", "lost"].map((status) => [status || "all", { status }, status === chosen]));

// containers lists attempts. The columns given follow the container's name.
export const containers = (label, ...whose) => ({
  id: "containers", sort: "-started", keyOf: (c) => `${c.app_id} ${c.container}`, ifEmpty: "No container matches.",
  columns: [
    column("Container", "container", (c) => h("span", { title: resources(c.resources) }, label(c)), "strong"),
    ...whose,
    column("Attempt", "attempt", (c) => number(c.attempt), "number"),
    column("Status", "status", (c) => [stateBadge(c.status), c.will_retry && muted(" retried")], "unbroken"),
    timeColumn("Started", "started"),
    column("Waited", "wait_ms", (c) => duration(c.wait_ms), "number"),
    column("Ran", "run_ms", (c) => h("span", { title: c.ended && `until ${moment(c.ended)}` }, duration(c.run_ms)), "number"),
    column("Peak", "peak_memory_mb", (c) => (c.peak_memory_mb ? amount(c.peak_memory_mb, "memory_mb") : none()), "number"),
    column("Exit", "exit_code", (c) => (c.signal ? name(c.signal) : c.exit_code ?? none()), "number"),
    column("Cause", "message", (c) => c.message ?? none(), "prose"),
  ],
});
