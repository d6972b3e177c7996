// What is typed into a form with data-draft stays in this browser until the form has been saved.
// data-saved counts the saves, so a draft from before the last of them is over.

const TYPED = "input[name]:not([type=hidden])";

function restore(form) {
  const { draft: key, saved } = form.dataset;
  const draft = JSON.parse(localStorage.getItem(`draft:${key}`));
  if (draft?.saved !== saved) return localStorage.removeItem(`draft:${key}`);
  for (const input of form.querySelectorAll(TYPED)) {
    if (input.type === "radio") input.checked = draft.fields[input.name] === input.value;
    else input.value = draft.fields[input.name] ?? "";
  }
  form.closest("details")?.setAttribute("open", "");
  form.querySelector(".draft")?.removeAttribute("hidden");
}

document.addEventListener("input", ({ target: { form } }) => {
  if (!form?.dataset.draft) return;
  const draft = { saved: form.dataset.saved, fields: Object.fromEntries(new FormData(form)) };
  localStorage.setItem(`draft:${form.dataset.draft}`, JSON.stringify(draft));
  form.querySelector(".draft")?.removeAttribute("hidden");
});

// Another tab has typed into the same form. Without this, the next key here would overwrite that.
addEventListener("storage", ({ key, newValue }) => {
  for (const form of document.querySelectorAll("form[data-draft]")) {
    if (key === `draft:${form.dataset.draft}` && JSON.parse(newValue)?.saved === form.dataset.saved) restore(form);
  }
});

document.querySelectorAll("form[data-draft]").forEach(restore);
