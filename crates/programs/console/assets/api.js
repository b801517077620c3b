// The calls to the gateway, and who makes them.

const TIMEOUT_MS = 15_000;
// The tab keeps it. A cookie would also go with the requests that other sites make.
const TOKEN = "admin-token";

let methods = [];

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;

/** Says whether the caller's role allows a call. The gateway checks that too. */
export const may = (method) => methods.includes(method);

/** Gives the caller. Without a token, it goes on with the one that the tab has. */
export async function signIn(token) {
  if (token) sessionStorage.setItem(TOKEN, token);
  const caller = await call("GetCaller");
  methods = caller.methods;
  return caller;
}

export function signOut() {
  sessionStorage.removeItem(TOKEN);
  methods = [];
}

export async function read(path, options = {}) {
  const headers = {
    authorization: `Bearer ${sessionStorage.getItem(TOKEN)}`,
    "content-type": "application/json",
  };
  const request = fetch(`api/${path}`, { headers, signal: AbortSignal.timeout(TIMEOUT_MS), ...options });
  const response = await request.catch(() => Promise.reject(new Error("the gateway does not answer")));
  if (response.status === 401) dispatchEvent(new Event("token-refused"));
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.json();
}

/** Makes a call of the admin service. */
export const call = (method, request = {}) =>
  read(`admin/${method}`, { method: "POST", body: JSON.stringify(request) });

/** Yields the responses of a call that has pages. */
export async function* pages(method, request) {
  let page_token = "";
  do {
    const page = await call(method, { ...request, page_token });
    yield page;
    page_token = page.next_page_token;
  } while (page_token);
}

/** The next request waits for the last, and a tab that nobody sees makes none. */
export async function poll(intervalMs, goesOn, refresh) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, intervalMs));
    if (!goesOn()) return;
    if (!document.hidden) await refresh();
  }
}
