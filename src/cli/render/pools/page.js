const filter = /** @type {HTMLInputElement} */ (document.getElementById("filter"));
const onlyMisplaced = /** @type {HTMLInputElement} */ (document.getElementById("misplaced"));
const shown = /** @type {HTMLElement} */ (document.getElementById("shown"));
const details = /** @type {HTMLElement} */ (document.getElementById("details"));

const sections = [...document.querySelectorAll("section")].map((section) => ({
  section,
  name: (section.dataset.name ?? "").toLowerCase(),
  nodes: [...section.querySelectorAll("button")].map((node) => ({ node, text: node.title.toLowerCase() })),
}));

/** @returns {void} */
function applyFilter() {
  const words = filter.value.toLowerCase().split(" ").filter(Boolean);
  let count = 0;
  for (const { section, name, nodes } of sections) {
    const wanted = words.filter((word) => !name.includes(word));
    const before = count;
    for (const { node, text } of nodes) {
      const isLeftOut = onlyMisplaced.checked && !node.classList.contains("misplaced");
      node.hidden = isLeftOut || !wanted.every((word) => text.includes(word));
      count += Number(!node.hidden);
    }
    section.hidden = count === before && (wanted.length > 0 || onlyMisplaced.checked);
  }
  shown.textContent = words.length > 0 || onlyMisplaced.checked ? `${count} shown` : "";
}

filter.addEventListener("input", applyFilter);
onlyMisplaced.addEventListener("change", applyFilter);
document.addEventListener("click", ({ target }) => {
  if (target !== details) {
    details.textContent = target instanceof HTMLButtonElement ? target.title : "";
    details.hidden = !details.textContent;
  }
});
applyFilter();
