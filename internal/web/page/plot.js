// Plots over time. Each is drawn in a box of 100 by 100 that is stretched to fit, so its labels are HTML.

import { h, svg } from "./dom.js";
import { clock, duration, shortMoment, sum } from "./format.js";
import { empty, name } from "./parts.js";

// The style sheet has this many colours for layers.
const colours = 6;

// roundUp gives a top for the axis whose half is a round number too.
function roundUp(n) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(n, 1)));
  return unit * [2, 4, 6, 8, 10].find((step) => step * unit >= n);
}

function frame(label, top, words, [first, last], shapes) {
  return h("div", { class: "plot" },
    h("div", { class: "y" }, [top, top / 2, 0].map((n) => h("span", {}, words(n)))),
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label },
      svg("path", { class: "grid", d: "M0 0H100M0 50H100M0 100H100" }), shapes),
    h("div", { class: "x" }, h("span", {}, first), h("span", {}, last)));
}

// stacked plots a queue's timeline, divided among the children that follow it.
export function stacked(label, [whole, ...children], valueOf, words, ceiling = 0) {
  if (!whole || whole.samples.length < 2) return empty("There is nothing to plot yet.");
  const times = whole.samples.map((sample) => Date.parse(sample.time)), totals = whole.samples.map(valueOf);
  const layers = children.map((child, i) => {
    const values = new Map(child.samples.map((sample) => [sample.time, valueOf(sample)]));
    return { text: child.queue.slice(whole.queue.length + 1), style: `s${i}`, values: whole.samples.map(({ time }) => values.get(time) ?? 0) };
  });
  const rest = totals.map((total, i) => layers.reduce((left, layer) => left - layer.values[i], total));
  if (layers.length === 0) layers.push({ text: whole.queue, style: "s0", values: rest });
  else if (rest.some((n) => n > 0)) layers.push({ text: "others", style: "rest", values: rest });

  const top = ceiling > 0 && ceiling >= Math.max(...totals) ? ceiling : roundUp(Math.max(...totals));
  return areas(`${label}, lately ${words(totals.at(-1))}`, times, layers, top, words, clock);
}

// stepped plots series, each { text, values }, whose values hold from one edge to the next. The smallest share one layer.
export function stepped(label, edges, series, words) {
  const bySize = series.toSorted((a, b) => sum(b.values) - sum(a.values));
  const added = (some) => edges.slice(1).map((_, i) => sum(some.map(({ values }) => values[i] ?? 0)));
  const layers = bySize.slice(0, colours).map((one, i) => ({ ...one, style: `s${i}` }));
  if (bySize.length > colours) layers.push({ text: "others", style: "rest", values: added(bySize.slice(colours)) });
  const times = edges.slice(1).flatMap((end, i) => [edges[i], end]);
  const level = layers.map((layer) => ({ ...layer, values: layer.values.flatMap((n) => [n, n]) }));
  return areas(label, times, level, roundUp(Math.max(...added(series))), words, shortMoment);
}

// areas stacks layers, each { text, style, values }, with a value for each of the times.
function areas(label, times, layers, top, words, when) {
  const x = (i) => (100 * (times[i] - times[0])) / (times.at(-1) - times[0] || 1);
  const line = (values) => values.map((n, i) => `${x(i).toFixed(2)},${(100 - (100 * n) / top).toFixed(2)}`);
  let floor = times.map(() => 0);
  const shapes = layers.map(({ style, values }) => {
    const below = line(floor).reverse();
    floor = floor.map((n, i) => n + values[i]);
    return svg("polygon", { class: `area ${style}`, points: [...line(floor), ...below].join(" ") });
  });
  const readings = times.slice(1).map((time, i) => time > times[i] && svg("rect", { class: "reading", x: x(i), width: x(i + 1) - x(i), height: 100 },
    svg("title", {}, [when(time), ...layers.map(({ text, values }) => `${text}: ${words(values[i + 1])}`)].join("\n"))));
  return [
    frame(label, top, words, [when(times[0]), when(times.at(-1))], [shapes, readings]),
    h("ul", { class: "legend" }, layers.map(({ text, style }) => h("li", {}, h("i", { class: style }), name(text)))),
  ];
}

// waits plots an allocation history, a column for each allocation.
export function waits(history) {
  if (history.length === 0) return empty("Nothing has been allocated yet.");
  const longest = Math.max(...history.map((entry) => entry.wait_ms));
  const top = roundUp(longest), width = 100 / Math.max(history.length, 20);
  const span = [`${clock(history[0].time)} to ${clock(history.at(-1).time)}`, `the last ${history.length}`];
  return frame(`Waits of up to ${duration(longest)}`, top, duration, span, history.map(({ time, wait_ms }, i) => {
    const height = Math.max(1, (100 * wait_ms) / top);
    return svg("rect", { class: "s0", x: i * width, width: 0.75 * width, y: 100 - height, height }, svg("title", {}, `${clock(time)}: waited ${duration(wait_ms)}`));
  }));
}
