// Keeps a page current: at each heartbeat from the server it fetches the page again, if it has changed.

import { safely } from "./clicks.js";

const SILENCE_MS = 12000;
// Every client gets the heartbeat at once, and should not come back at once.
const SPREAD_MS = 600;
const main = document.querySelector("main");
const events = document.body.dataset.events;
let source, timer, fetching, wanted;

// Changes only what differs, so that selections, open folds and half-filled forms stay as they are.
function patch(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old.isEqualNode(fresh) || (old === document.activeElement && old.matches("select"))) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const [before, now] = [[...old.childNodes], [...fresh.childNodes]];
  // A part with an id is matched by it, whatever has come or gone before it.
  let at = 0;
  for (const node of now) {
    const match = node.id ? before.findIndex((each, n) => n >= at && each.id === node.id) : before[at]?.id ? -1 : at;
    if (match < 0 || !before[match]) {
      old.insertBefore(node, before[at] ?? null);
      continue;
    }
    before.slice(at, match).forEach((each) => each.remove());
    patch(before[match], node);
    at = match + 1;
  }
  before.slice(at).forEach((each) => each.remove());
}

// Resolves once the page is no older than this call.
export function refresh() {
  wanted = true;
  return (fetching ??= fetchWhileWanted());
}

async function fetchWhileWanted() {
  try {
    while (wanted) {
      wanted = false;
      const response = await fetch(location.href, { signal: AbortSignal.timeout(60000) });
      if (response.status >= 500) throw new Error(response.statusText);
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
      // A run that is gone may be made again, so its page goes on watching.
      if (response.status === 404 && main.dataset.run) fresh.dataset.run = main.dataset.run;
      else if (!response.ok) return location.reload();
      safely(() => patch(main, fresh));
      main.dispatchEvent(new Event("refreshed"));
    }
  } catch {
    // The next heartbeat tries again.
  } finally {
    fetching = null;
  }
}

function showOutage(message) {
  const [banner, link] = [document.getElementById("outage"), document.getElementById("link")];
  banner.textContent = message ?? "";
  banner.hidden = !message;
  link.hidden = false;
  link.textContent = message ? "offline" : "live";
  document.body.classList.toggle("lost", Boolean(message));
}

function heartbeat(event) {
  const { trouble: outage, versions } = JSON.parse(event.data);
  after(SILENCE_MS, lost);
  showOutage(outage && `Lost Redis. ${outage} Trying again…`);
  const { moving, run, version } = main.dataset;
  if (!outage && (moving !== undefined || versions[run] !== version)) setTimeout(refresh, Math.random() * SPREAD_MS);
}

function after(milliseconds, action) {
  clearTimeout(timer);
  timer = setTimeout(action, milliseconds);
}

function lost() {
  source.close();
  showOutage("Lost the dashboard's server. Trying again…");
  after(1000, listen);
}

// A browser allows one host few connections, so a hidden tab gives up its own.
function listen() {
  source?.close();
  clearTimeout(timer);
  if (document.hidden) return;
  source = new EventSource(events);
  source.addEventListener("beat", heartbeat);
  source.addEventListener("error", () => {
    // Closed for good means refused: the token or the link no longer holds, and the page will say so.
    if (source.readyState === EventSource.CLOSED) refresh();
    lost();
  });
  after(SILENCE_MS, lost);
}

async function reloadWhenHealthy() {
  const healthy = await fetch("/healthz").then((response) => response.ok, () => false);
  if (healthy) location.reload();
  else after(1000, reloadWhenHealthy);
}

// A tab that has been signed out tells the others, which would go on showing what they have.
const tabs = new BroadcastChannel("signed out");
if (document.querySelector("[name=token]")) tabs.postMessage(null);

if (events) {
  tabs.addEventListener("message", refresh);
  document.addEventListener("visibilitychange", listen);
  listen();
} else if (document.querySelector("meta[name=retry]")) {
  after(1000, reloadWhenHealthy);
}
