// Buttons and forms with data-post send JSON to the API, then follow its `location` or refresh the page.

import { refresh } from "./live.js";

let timer, sending;

function notify(message) {
  const notice = document.getElementById("notice");
  notice.textContent = message;
  notice.hidden = false;
  clearTimeout(timer);
  timer = setTimeout(() => (notice.hidden = true), 6000);
}

async function send({ post, method = "POST", body = "{}", confirm: question }, fields = {}) {
  if (sending || (question && !confirm(question))) return false;
  sending = true;
  let reply;
  try {
    const response = await fetch(post, {
      method,
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ ...JSON.parse(body), ...fields }),
      signal: AbortSignal.timeout(60000),
    });
    reply = await response.json();
  } catch {
    reply = { error: "The server did not answer, so this may not be saved. Try again." };
  }
  if (reply.location) {
    location.assign(reply.location);
    return false;
  }
  sending = false;
  if (reply.error) notify(reply.error);
  else await refresh();
  return !reply.error;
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

addEventListener("pageshow", () => (sending = false));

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

document.addEventListener("change", ({ target: { form } }) => {
  if (form && "filters" in form.dataset) location.search = new URLSearchParams(fieldsOf(form));
});
