// Why an app's requests wait.

import { h } from "./dom.js";
import { duration, moment, number, partitionName, percent, resources, sum } from "./format.js";
import { appLink, bar, card, empty, link, muted, name, notice, queueLink, sourceLink } from "./parts.js";
import { reasonBadge } from "./view-apps.js";

export const explanationCard = ({ waiting, more }) =>
  waiting.length > 0 && card("Why it waits", null, waiting.map(wait), more > 0 && empty(`${number(more)} more requests wait behind these.`));

export const unseenNotice = ({ unseen, unseen_on: nodes = [] }) =>
  unseen > 0 && notice(`Unseen containers: ${number(unseen)}. A worker that has sent no word of one may have missed its allocate. The setting start_timeout frees such room. `,
    nodes.map((node, i) => [i > 0 ? ", " : "Look at ", link("node", { name: node }, node)]));

function start({ at, in_ms, all_at, note }) {
  if (!at) return `no time: ${note}`;
  return [`in ${duration(in_ms)}, at ${moment(at)}`, all_at && all_at !== at && `, and the last at ${moment(all_at)}`, muted(`, ${note}`)];
}

function wait(w) {
  const keptBack = ["held", "dependency", "not_before", "max_running"].includes(w.reason);
  const nodes = sum(w.nodes.map((n) => n.count));
  const facts = (title, lines, ifNone) => h("div", {}, h("h4", {}, title), lines.length ? h("ul", {}, lines.map((line) => h("li", {}, line))) : muted(ifNone));
  const lately = [["Of this size", w.same_size_wait_ms], ["In this queue", w.same_queue_wait_ms]].filter(([, s]) => s.count > 0);
  return h("article", { class: "wait", "data-key": w.request },
    h("h3", {}, name(w.request), " ", reasonBadge(w.reason), " ", muted(
      w.gang ? "a gang of " : "", `${number(w.containers)} × `, name(resources(w.resources)), w.within && [" within one ", name(w.within)],
      " in partition ", name(partitionName(w.partition)),
      keptBack ? ", kept back" : `, waiting for ${duration(w.waited_ms)}`, w.reserved > 0 && `, with room reserved for ${number(w.reserved)}`)),
    h("dl", {}, h("dt", {}, "Because"), h("dd", {}, w.because), h("dt", {}, "It needs"), h("dd", {}, w.remedy),
      w.unseen > 0 && [h("dt", {}, "Unseen"), h("dd", {}, `No worker has sent word of ${number(w.unseen)} of the containers in its way.`)],
      h("dt", {}, "It starts"), h("dd", {}, start(w.start))),
    !keptBack && h("div", { class: "facts" },
      facts("Nodes", w.nodes.map((n) => h("div", { class: "meter" },
        bar(`of ${number(nodes)}`, nodes, [["used", 0, n.count]]), name(`${number(n.count)} ${n.cause}`))), "None counted."),
      facts("Ahead of it", w.ahead.map((r) => [
        r.app ? [appLink({ name: r.app, source: r.source }), sourceLink(r.source)] : queueLink(r.queue, w.partition),
        muted(` waits for ${number(r.containers)}; recent use ${percent(r.recent_share, 1)}`)]), "Nobody."),
      facts("Recent use", [`Its user: ${percent(w.recent_share, 1)}`, `Its queue: ${percent(w.queue_recent_share, 1)}`]),
      facts("Recent waits", lately.map(([which, s]) => [`${which}: ${duration(s.p50)}`, muted(` median, ${duration(s.p90)} p90`)]), "None yet.")));
}
