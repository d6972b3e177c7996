// A second click never fires another action, whatever the first has put in its place.

const CONTROLS = "button, .button";
const HOLD_MS = 1500;
const held = new Set();
let pointer;

function action(control) {
  const { href, value, dataset, form } = control ?? {};
  return JSON.stringify([href, value, dataset, form?.dataset, control?.closest("[id]")?.id]);
}

function inReach() {
  const touched = pointer && document.elementFromPoint(pointer.clientX, pointer.clientY);
  return [touched, document.activeElement].map((element) => element?.closest(CONTROLS));
}

function hold(control) {
  held.add(control);
  setTimeout(() => {
    held.delete(control);
    control.removeAttribute("aria-disabled");
  }, HOLD_MS);
}

// Changes the page. A control that comes under the pointer or the focus by that is disabled for a moment.
export function safely(change) {
  const before = inReach().map(action);
  change();
  inReach().forEach((control, n) => control && action(control) !== before[n] && hold(control));
  held.forEach((control) => control.setAttribute("aria-disabled", "true"));
}

function check(event) {
  const control = event.target.closest(CONTROLS);
  // The browser goes on counting the clicks of a double click when the first has led to another page.
  const repeated = event.detail > 1 && control?.matches("button, [data-key]");
  if (repeated || held.has(control)) {
    event.preventDefault();
    event.stopPropagation();
  }
}

for (const name of ["pointermove", "pointerdown"]) addEventListener(name, (event) => (pointer = event), true);
addEventListener("click", check, true);
