// Tables that are sorted as a whole and shown a page at a time.
//
// A list is { columns, keyOf, ifEmpty, sort, id }. Its id tells its parameters from those of other lists in the view.
// A column is { title, cell, sort, value, style }. It is sorted by its name in `sort`: by the server, or else by `value`.

import { get, recall } from "./api.js";
import { h } from "./dom.js";
import { byName } from "./format.js";
import { empty, muted } from "./parts.js";
import { changed, current } from "./route.js";

const pageSize = 50;

// The trail lists where each page so far began, because the server's pages only lead forwards.
function position({ id = "", sort: usual = "", columns }) {
  const { params } = current(), prefix = id && `${id}-`;
  const asked = params[`${prefix}sort`] ?? "";
  const sort = columns.some((column) => column.sort === asked.replace(/^-/, "")) ? asked : usual;
  const trail = params[`${prefix}pages`]?.split(" ").filter(Boolean) ?? [];
  return { prefix, sort, by: sort.replace(/^-/, ""), descending: sort.startsWith("-"), trail };
}

// liveList shows one of the scheduler's lists.
export async function liveList(path, filters, list) {
  const { sort, trail } = position(list);
  const page = await get(path, { ...filters, sort, from: trail.at(-1), limit: pageSize });
  return paged(list, page);
}

// pastList gives one of history's lists as { content, history }, or else { refusal }.
export async function pastList(path, filters, list) {
  const { by, descending, trail } = position(list);
  const page = await recall(path, { ...filters, sort: by, order: descending ? "desc" : "asc", after: trail.at(-1), limit: pageSize });
  if (page.refusal) return page;
  return { content: paged(list, page), history: page.history };
}

// wholeList shows a list that came whole.
export function wholeList(all, list) {
  const { by, descending, trail } = position(list);
  const value = list.columns.find((column) => column.sort === by)?.value;
  const compare = (a, b) => (typeof a === "string" ? byName(a, b) : a - b);
  const sorted = value ? all.toSorted((a, b) => compare(value(a), value(b)) * (descending ? -1 : 1)) : all;
  const from = Number(trail.at(-1) ?? 0), end = from + pageSize;
  return paged(list, { items: sorted.slice(from, end), next: end < all.length && end });
}

function paged(list, { items, next }) {
  const at = position(list);
  return [items.length > 0 ? table(list, items, at) : empty(list.ifEmpty), pager(at, next)];
}

function table({ columns, keyOf }, items, at) {
  // A narrow screen has no columns, so each cell carries its title, and those with nothing to tell are marked.
  function cell(column, item) {
    const td = h("td", { class: column.style, "data-title": column.title }, column.cell(item));
    td.classList.toggle("blank", ["", "0", "–"].includes(td.textContent));
    return td;
  }
  return h("div", { class: "scroll" }, h("table", {},
    h("thead", {}, h("tr", {}, columns.map((column) => head(column, at)))),
    h("tbody", {}, items.map((item) => h("tr", { "data-key": keyOf(item) }, columns.map((column) => cell(column, item)))))));
}

// Text is first sorted from A, and anything else from the largest.
function head({ title, sort, style }, { prefix, by, descending }) {
  if (!sort) return h("th", { scope: "col", class: style }, title);
  const chosen = sort === by, down = chosen ? !descending : /number|wide|amounts|time/.test(style);
  const href = changed({ [`${prefix}sort`]: (down ? "-" : "") + sort, [`${prefix}pages`]: "" });
  return h("th", { scope: "col", class: style, "aria-sort": chosen && (descending ? "descending" : "ascending") }, h("a", { href }, title));
}

function pager({ prefix, trail }, next) {
  const step = (text, rel, starts) =>
    h("a", { class: "button", rel, href: starts && changed({ [`${prefix}pages`]: starts.join(" ") }), "aria-disabled": !starts }, text);
  return (trail.length > 0 || Boolean(next)) && h("nav", { class: "pager", "aria-label": "Pages" },
    step("Previous", "prev", trail.length > 0 && trail.slice(0, -1)),
    muted(`Page ${trail.length + 1}`),
    step("Next", "next", Boolean(next) && [...trail, next]));
}

// column makes one. It is given a value only if the page sorts its list.
export const column = (title, sort, cell, style, value) => ({ title, sort, cell, style, value });
