// Applies a filter as soon as it is ticked, and keeps the reader's place across the reload.
const form = document.getElementById("search");
const facets = form.querySelector(".facets");
const last = JSON.parse(sessionStorage.getItem("filter"));
sessionStorage.removeItem("filter");

const narrow = matchMedia("(max-width: 48rem)");
facets.open = Boolean(last) || !narrow.matches;
narrow.addEventListener("change", () => (facets.open = !narrow.matches));
form.querySelector(".apply").hidden = true;

if (last) {
  const boxes = [...facets.querySelectorAll("input")];
  boxes.find((box) => box.name === last.name && box.value === last.value)?.focus();
}

facets.addEventListener("change", ({ target: { name, value } }) => {
  sessionStorage.setItem("filter", JSON.stringify({ name, value }));
  form.requestSubmit();
});

// Going back restores the ticks as they were left, and not as that address has them.
addEventListener("pageshow", () => {
  for (const box of facets.querySelectorAll("input")) box.checked = box.defaultChecked;
});
