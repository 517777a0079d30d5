// Reads /api/v1.

import { queryOf } from "./route.js";

const timeoutMS = 30_000;

// joinFractions turns amounts like { gpu: 2, gpu_milli: 500 } into { gpu: 2.5 }, so that no view need know of thousandths.
function joinFractions(_, value) {
  if (typeof value?.gpu_milli !== "number") return value;
  const { gpu_milli: milli, gpu = 0, ...others } = value;
  return { ...others, gpu: (1000 * gpu + milli) / 1000 };
}

export async function get(path, params = {}) {
  const response = await fetch(`api/v1/${path}${queryOf(params)}`, { signal: AbortSignal.timeout(timeoutMS) }).catch(() => {
    throw new Error("allot does not answer");
  });
  const body = await response.text().then((text) => JSON.parse(text, joinFractions)).catch(() => null);
  if (response.ok && body) return body;
  throw Object.assign(new Error(body?.error ?? `the server answered ${response.status}`), { status: response.status });
}

// find gives null for a name that allot does not know.
export const find = (path, params) => get(path, params).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

// recall asks history. It gives { refusal, status } if history is off or refuses, since the rest of a view is still of use then.
export const recall = (path, params, read = get) =>
  read(path, params).catch((error) => (error.status ? { refusal: error.message, status: error.status } : Promise.reject(error)));
