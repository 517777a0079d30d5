// Words for numbers, times and resources.

const whole = new Intl.NumberFormat("en");
const brief = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

export const number = (n) => whole.format(n);
export const percent = (part, all) => (all ? `${Math.round((100 * part) / all)}%` : "–");
export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");
export const moment = (time) => new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" });
export const shortMoment = (time) =>
  new Date(time).toLocaleString("en-GB", { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", second: "2-digit" });
export const between = (from, to) => duration(Math.max(0, Date.parse(to) - Date.parse(from)));
export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
export const byName = new Intl.Collator("en", { numeric: true }).compare;
export const partitionName = (name) => name || "default";

// contains finds a search in some texts as the page shows them, in any letter case.
export function contains(search, ...texts) {
  const plain = (text = "") => text.toLowerCase().replaceAll("_", " ");
  return texts.some((text) => plain(text).includes(plain(search).trim()));
}

export function duration(ms) {
  const [size, unit] = [[86_400_000, "d"], [3_600_000, "h"], [60_000, "min"], [1000, "s"]].find(([size]) => ms >= size) ?? [1, "ms"];
  return `${brief.format(ms / size)} ${unit}`;
}

// of is 0 for a resource that is left out, even one named "constructor".
export const of = (amounts, resource) => (amounts && Object.hasOwn(amounts, resource) ? amounts[resource] : 0);

export const resourceName = (resource) => (resource === "memory_mb" ? "memory" : resource);

export function amount(n, resource) {
  if (resource === "gpu") return whole.format(n);
  if (resource !== "memory_mb") return brief.format(n);
  const [size, unit] = [[2 ** 30, "PiB"], [2 ** 20, "TiB"], [2 ** 10, "GiB"]].find(([size]) => n >= size) ?? [1, "MiB"];
  return n ? `${brief.format(n / size)} ${unit}` : "0";
}

export const amountWithUnit = (n, resource) => (resource === "memory_mb" ? amount(n, resource) : `${amount(n, resource)} ${resource}`);

export const resources = (amounts) =>
  Object.entries(amounts ?? {}).filter(([, n]) => n).map(([resource, n]) => amountWithUnit(n, resource)).join(", ") || "–";

// fullest is the resource of which used is the largest part of all.
export function fullest(used, all) {
  const share = (resource) => of(used, resource) / all[resource];
  return Object.keys(all).filter((resource) => all[resource] > 0).sort((a, b) => share(b) - share(a))[0];
}
