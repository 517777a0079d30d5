// The latest requests that were rejected, and events that were invalid.

import { get } from "./api.js";
import { h } from "./dom.js";
import { contains } from "./format.js";
import { column, wholeList } from "./lists.js";
import { badge, heading, name, search, sourceLink, time } from "./parts.js";

const subject = (r) => (r.source ? `the event at ${r.source}` : [r.app, r.request].filter(Boolean).join("/"));

export const rejected = {
  id: "rejects", sort: "-time", keyOf: (r) => JSON.stringify(r),
  columns: [
    column("What", "what", (r) => [name(subject(r)), sourceLink(r.app_source)], "", subject),
    column("Time", "time", (r) => time(r.time), "time", (r) => Date.parse(r.time)),
    column("Reason", "reason", (r) => badge(r.reason, "bad"), "", (r) => r.reason),
    column("Message", "message", (r) => r.message, "prose", (r) => r.message),
  ],
};

export default async function rejects({ search: text }) {
  const all = (await get("rejects")).items;
  const ifEmpty = all.length ? "No reject matches." : "Nothing has been rejected lately.";
  return [
    heading("Rejects", search("Search rejects")),
    h("section", { class: "card" }, wholeList(all.filter((r) => contains(text, subject(r), r.app_source ?? "", r.reason, r.message)), { ...rejected, ifEmpty })),
  ];
}
