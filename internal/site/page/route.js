// All that the page shows is chosen by the address: #view?name=value&…

export function current() {
  const [view, ...query] = location.hash.slice(1).split("?");
  return { view: view || "queues", params: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

export function queryOf(params) {
  const query = String(new URLSearchParams(Object.entries(params).filter(([, value]) => value)));
  return query && `?${query}`;
}

export const to = (view, params = {}) => `#${view}${queryOf(params)}`;

// changed is the current address with other values for some parameters.
export function changed(params) {
  const now = current();
  return to(now.view, { ...now.params, ...params });
}

// refiltered is changed, with every list back on its first page.
export function refiltered(params) {
  const trails = Object.keys(current().params).filter((key) => key.endsWith("pages"));
  return changed({ ...Object.fromEntries(trails.map((key) => [key, ""])), ...params });
}
