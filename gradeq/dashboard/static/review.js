// The review's keys. An element with data-key is clicked, or given the focus, by that key.

const steps = [...document.querySelectorAll(".step")];
let at = -1;

function move(by) {
  steps[at]?.classList.remove("at");
  at = Math.max(0, Math.min(steps.length - 1, at + by));
  steps[at]?.classList.add("at");
  steps[at]?.focus();
}

function press(key) {
  const score = [...(steps[at]?.querySelectorAll("input") ?? [])].find((each) => each.dataset.stepKey === key);
  const target = score ?? [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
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

document.querySelector(".timeline")?.addEventListener("mouseup", () => {
  const text = getSelection().toString().trim();
  if (text && text.length <= 100) document.querySelector("[name=answer]").value = text;
});
