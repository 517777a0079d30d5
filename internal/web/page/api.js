// Reads /api/v1.

import { queryOf } from "./route.js";

const timeoutMS = 30_000;

export async function get(path, params = {}) {
  const response = await fetch(`api/v1/${path}${queryOf(params)}`, { signal: AbortSignal.timeout(timeoutMS) }).catch(() => {
    throw new Error("allot does not answer");
  });
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  throw Object.assign(new Error(body?.error ?? `the server answered ${response.status}`), { status: response.status });
}

// find gives null for a name that allot does not know.
export const find = (path, params) => get(path, params).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

// recall asks history. It gives { refusal, status } if history is off or refuses, since the rest of a view is still of use then.
export const recall = (path, params, read = get) =>
  read(path, params).catch((error) => (error.status ? { refusal: error.message, status: error.status } : Promise.reject(error)));
