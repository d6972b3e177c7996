// Buttons and forms with data-post send JSON to the API, show its `message` or `error`, and follow its
// `location` or refresh the page.

import { refresh } from "./live.js";

const NOTICE_MS = 10000;
const main = document.querySelector("main");
const notice = document.getElementById("notice");
let timer, sending, started;

// A warning stays until it is clicked, or the next notice comes.
export function notify(message, { warning = false } = {}) {
  const parts = message.split("`");
  const code = (text) => Object.assign(document.createElement("code"), { textContent: text });
  notice.replaceChildren(...parts.map((part, n) => (n % 2 ? code(part) : part)));
  notice.classList.toggle("warning", warning);
  notice.hidden = false;
  clearTimeout(timer);
  if (!warning) timer = setTimeout(() => (notice.hidden = true), NOTICE_MS);
}

// An action that set a run going has its real result only when the run stops, which may be at once.
function reportEnding() {
  const ending = main.querySelector("[data-ending]");
  if (!started || !ending) return;
  notify(`${started} ${ending.dataset.ending}`, { warning: !("complete" in ending.dataset) });
  started = null;
}

async function ask(url, method, fields) {
  try {
    const response = await fetch(url, {
      method,
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(fields),
      signal: AbortSignal.timeout(60000),
    });
    if (response.status === 401) return { location: location.pathname + location.search };
    return await response.json();
  } catch {
    return { error: "The server did not answer, so this may not be saved. Try again." };
  }
}

async function send({ post, method = "POST", body = "{}", confirm: question }, fields = {}) {
  if (sending || (question && !confirm(question))) return false;
  sending = true;
  started = null;
  const slow = setTimeout(notify, 1000, "Waiting for the server…");
  const reply = await ask(post, method, { ...JSON.parse(body), ...fields });
  clearTimeout(slow);
  if (reply.location) {
    sessionStorage.notice = reply.message ?? "";
    location.assign(reply.location);
    return false;
  }
  sending = false;
  notify(reply.error ?? reply.message ?? "Done.", { warning: Boolean(reply.error) });
  if (reply.error) return false;
  await refresh();
  started = reply.started && reply.message;
  reportEnding();
  return true;
}

// A name such as `steps.2` makes a nested object, in which an empty value is null.
function fieldsOf(form, submitter) {
  const fields = {};
  for (const [name, value] of new FormData(form, submitter)) {
    const [outer, inner] = name.split(".");
    if (inner) (fields[outer] ??= {})[inner] = value || null;
    else if (value) fields[outer] = value;
  }
  return fields;
}

function copy(path) {
  const link = new URL(path, location.href).href;
  // There is no clipboard on plain HTTP beyond localhost.
  const written = navigator.clipboard?.writeText(link) ?? Promise.reject();
  written.then(() => notify("The link is copied."), () => prompt("Copy the link:", link));
}

addEventListener("pageshow", () => {
  sending = false;
  if (sessionStorage.notice) notify(sessionStorage.notice);
  sessionStorage.removeItem("notice");
});

main.addEventListener("refreshed", reportEnding);
notice.addEventListener("click", () => getSelection().isCollapsed && (notice.hidden = true));

document.addEventListener("click", ({ target }) => {
  const data = target.closest("button, a")?.dataset ?? {};
  if (data.post) send(data);
  if (data.copy) copy(data.copy);
  if (data.slow) notify(data.slow);
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.post) return;
  event.preventDefault();
  if (await send(form.dataset, fieldsOf(form, event.submitter))) form.reset();
});
