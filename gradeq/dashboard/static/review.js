// The reviewer's pages. An element with data-key is clicked, or given the focus, by that key.

const steps = [...document.querySelectorAll(".step")];
const [form, pick] = [document.getElementById("label"), document.getElementById("pick")];
let at = -1;

function move(by) {
  steps[at]?.classList.remove("at");
  at = Math.max(0, Math.min(steps.length - 1, at + by));
  steps[at]?.classList.add("at");
  steps[at]?.focus();
}

function press(key) {
  const score = [...(steps[at]?.querySelectorAll("input") ?? [])].find((each) => each.dataset.stepKey === key);
  const target = score ?? [...document.querySelectorAll("[data-key]:not([hidden])")].find((each) => each.dataset.key === key);
  if (target?.type === "text") target.focus();
  else target?.click();
  return Boolean(target);
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  // Enter in a field would press the form's first button, and so give a label that nobody chose.
  if (target.matches("input") && (key === "Enter" || key === "Escape")) {
    event.preventDefault();
    target.blur();
  } else if (target.type === "text" || (target.type === "radio" && key.startsWith("Arrow"))) {
    return;
  } else if (key === "j" || key === "k") {
    move(key === "j" ? 1 : -1);
  } else if (!event.repeat && !(key === "Enter" && target.matches("a, button, summary")) && press(key)) {
    event.preventDefault();
  }
});

// People select text to read it or to copy it, so a selection is only offered as the answer.
function offerSelection() {
  const selection = getSelection();
  const text = selection.toString().trim();
  pick.hidden = !(text && text.length <= 100 && form.querySelector(".timeline").contains(selection.anchorNode));
  pick.firstElementChild.textContent = text;
}

function takeSelection() {
  form.elements.answer.value = pick.firstElementChild.textContent;
  form.elements.answer.dispatchEvent(new Event("input", { bubbles: true }));
  getSelection().removeAllRanges();
}

if (form) {
  document.addEventListener("selectionchange", offerSelection);
  // Pressing the button would otherwise end the selection, and hide the button before its click.
  pick.addEventListener("pointerdown", (event) => event.preventDefault());
  pick.addEventListener("click", takeSelection);
  form.addEventListener("formdata", ({ formData }) => {
    if (localStorage.getItem(`seen:${form.dataset.browserKey}`)) formData.set("blind", "false");
  });
}
