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

document.querySelectorAll("form[data-draft]").forEach(restore);
