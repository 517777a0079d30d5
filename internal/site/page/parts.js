// The pieces that views are made of.

import { h, svg } from "./dom.js";
import { amount, amountWithUnit, fullest, moment, number, of, percent, shortMoment } from "./format.js";
import { current, refiltered, to } from "./route.js";

const longName = 20;

// name keeps right-to-left text and overrides from reordering what is around it. A table may wrap a long one, and cut it short.
export const name = (text) => h("bdi", text.length > longName ? { class: "long", title: text } : {}, text);
export const link = (view, params, text) => h("a", { href: to(view, params) }, name(text));
export const queueLink = (queue, partition) => link("queues", { queue, partition }, queue);
export const muted = (...text) => h("span", { class: "muted" }, text);
// An inherited app is of no source, though its records name one.
export const sourceOf = (app) => (app.inherited ? undefined : app.source);
export const sourceLink = (source) => source && muted(" from ", link("apps", { source }, source));
// appLink leads to a source's app, or with an id to one of the apps that have had the name.
export const appLink = ({ name: app, source, id }, text = app) => link("app", { name: app, source, id }, text);
export const none = () => muted("–");
export const time = (at) => (at ? h("time", { datetime: at, title: moment(at) }, shortMoment(at)) : none());
export const count = (n) => (n ? number(n) : muted("0"));
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text.replaceAll("_", " "));
export const empty = (text) => h("p", { class: "empty" }, text);

export const notice = (...text) => h("p", { class: "notice" }, text);

export const heading = (title, ...tools) => h("div", { class: "heading" }, h("h1", {}, title), tools);

export const card = (title, tools, ...body) =>
  h("section", { class: "card", "data-key": title }, h("div", { class: "heading" }, h("h2", {}, title), tools), body);

export const pair = (...cards) => h("div", { class: "pair" }, cards);

// tiles takes [label, value, note] for each.
export const tiles = (...all) =>
  h("dl", { class: "tiles" }, all.map(([label, value, note]) => h("div", {}, h("dt", {}, label), h("dd", {}, h("b", {}, value), muted(note)))));

// field is an input that sets the parameter of its name.
export const field = (key, label, attributes) =>
  h("input", { name: key, "data-key": key, "aria-label": label, value: current().params[key] ?? "", autocomplete: "off", spellcheck: "false", ...attributes });

export const search = (label) => field("search", label, { type: "search", placeholder: `${label}  ( / )` });

// choices takes [text, the parameters that it sets, whether it is chosen] for each.
export const choices = (label, all) =>
  all.length > 1 && h("nav", { class: "choices", "aria-label": label, "data-key": label }, h("small", {}, label), all.map(([text, params, chosen]) =>
    h("a", { href: refiltered(params), "aria-current": chosen }, name(text))));

// filters shows those of the parameters that are set, each as a link that removes it.
export const filters = (params) =>
  Object.entries(params).filter(([, value]) => value).map(([key, value]) =>
    h("a", { class: "button", href: refiltered({ [key]: "" }), title: "Remove this filter" }, `${key}: `, name(value), " ×"));

// bar draws spans, each [class, from, to], and marks, each [class, at], on a scale from 0 to all.
export function bar(label, all, spans, marks = []) {
  const place = (n) => (all ? Math.min(100, (100 * n) / all) : 0);
  return svg("svg", { class: "bar", role: "img", "aria-label": label }, svg("title", {}, label),
    [["track", 0, all], ...spans].map(([style, from, end]) =>
      svg("rect", { class: style, x: `${place(from)}%`, width: `${Math.max(0, place(end) - place(from))}%`, y: 5, height: 10, rx: 2 })),
    marks.map(([style, at]) => svg("svg", { x: `${place(at)}%` }, mark(style))));
}

const shapes = { fair: "M-1 1h2v18h-2z", steady: "M0 6.5l3.5 3.5-3.5 3.5-3.5-3.5z", min: "M-4 21l4-6 4 6z", max: "M-4-1l4 6 4-6z" };
export const mark = (style) => svg("path", { class: `mark ${style}`, d: shapes[style] });

// meter shows use against a bound, in the resource that is nearest to it.
export function meter(used, bound, reserved) {
  const resource = fullest(used, bound ?? {});
  if (resource === undefined) return none();
  const taken = of(used, resource), all = bound[resource], held = of(reserved, resource);
  return h("div", { class: "meter" },
    bar(percent(taken, all), all, [["used", 0, taken], ["reserved", taken, taken + held]]),
    h("span", {}, `${amount(taken, resource)} of `, name(amountWithUnit(all, resource)), held > 0 && muted(`, ${amount(held, resource)} held`)));
}
