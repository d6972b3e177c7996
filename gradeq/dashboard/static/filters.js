// A form with data-filters is a view of the address: a change goes to another address, and Back brings back both.

function follow(event) {
  const form = event.target.closest("form[data-filters]");
  // Text counts when it is sent, and not when the cursor leaves it.
  if (!form || event.target.matches("[type=search]")) return;
  event.preventDefault();
  location.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
}

document.addEventListener("change", follow);
document.addEventListener("submit", follow);

// A browser keeps the choice with which the page was left, which belongs to the next address.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) document.querySelectorAll("form[data-filters]").forEach((form) => form.reset());
});
