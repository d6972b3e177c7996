// The owner's side of the review.

// review.js tells the server when a label comes from a browser that has shown the episode's grades.
for (const { dataset } of document.querySelectorAll("[data-shows-grades]")) localStorage.setItem(`seen:${dataset.showsGrades}`, "1");

// Only a smaller sample replaces the reviewers' list. actions.js asks the question in data-confirm.
document.addEventListener(
  "submit",
  ({ target: { dataset, elements } }) => {
    if (dataset.replacing) dataset.confirm = elements.size.valueAsNumber < Number(dataset.size) ? dataset.replacing : "";
  },
  true,
);
