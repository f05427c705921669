// Filters, search and keys. Without it the page still shows everything.

const search = /** @type {HTMLInputElement} */ (document.querySelector("#search"));
const tag = /** @type {HTMLSelectElement | null} */ (document.querySelector("#tag"));
const shown = /** @type {HTMLOutputElement} */ (document.querySelector("#shown"));
const tiles = [...document.querySelectorAll("button")];
const entries = [...document.querySelectorAll("details")];
/** @type {string[] | undefined} */
let texts;

/** @type {() => void} */
function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const kinds = tiles.filter((tile) => tile.ariaPressed === "true").map((tile) => tile.value);
  if (words.length > 0) texts ??= entries.map((entry) => (entry.textContent ?? "").toLowerCase());
  entries.forEach((entry, at) => {
    const { kind = "", tags = "" } = entry.dataset;
    entry.hidden = !(
      (kinds.length === 0 || kinds.includes(kind)) &&
      (!tag?.value || tags.split("|").includes(tag.value)) &&
      words.every((word) => texts?.[at].includes(word))
    );
  });
  shown.value = `${entries.filter((entry) => !entry.hidden).length} of ${entries.length} shown`;
}

/** @type {() => void} */
function clear() {
  search.value = "";
  if (tag) tag.value = "";
  for (const tile of tiles) tile.ariaPressed = "false";
  filter();
}

/** @type {(step: number) => void} */
function move(step) {
  const visible = entries.filter((entry) => !entry.hidden);
  const at = visible.findIndex((entry) => entry.contains(document.activeElement));
  visible[Math.max(at + step, 0)]?.querySelector("summary")?.focus();
}

/** @type {() => void} */
function revealTarget() {
  const entry = entries.find((entry) => `#${entry.id}` === location.hash);
  if (!entry) return;
  if (entry.hidden) clear();
  entry.open = true;
  entry.querySelector("summary")?.focus();
}

for (const tile of tiles) {
  tile.addEventListener("click", () => {
    tile.ariaPressed = String(tile.ariaPressed !== "true");
    filter();
  });
}
search.addEventListener("input", filter);
tag?.addEventListener("change", filter);
addEventListener("hashchange", revealTarget);
addEventListener("keydown", (event) => {
  /** @type {Record<string, () => void>} */
  const keys =
    event.target === search || event.target === tag
      ? { Escape: clear, Enter: () => move(1) }
      : { Escape: clear, "/": () => search.focus(), j: () => move(1), k: () => move(-1) };
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(keys, event.key)) return;
  event.preventDefault();
  keys[event.key]();
});
filter();
revealTarget();
