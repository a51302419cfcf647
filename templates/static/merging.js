// The queue's search for an item to merge into. Keys act on the list that answers what was typed, never an earlier one.

const MOVES = { ArrowDown: 1, ArrowUp: -1 };
let heldKeys = [];

const isListCurrent = (box) => queue.querySelector("#similar [data-answers]")?.dataset.answers === box.value;

document.addEventListener(
  "keydown",
  (event) => {
    const { key, target, repeat } = event;
    if (target.id !== "merge-search") return;
    if (!(key in MOVES || key === "Enter")) heldKeys = [];
    else if (!isListCurrent(target)) {
      event.preventDefault();
      event.stopImmediatePropagation();
      if (!repeat) heldKeys.push(key);
    }
  },
  true,
);

function pressHeldKeys() {
  const box = document.getElementById("merge-search");
  if (box !== document.activeElement) heldKeys = [];
  if (!heldKeys.length || !isListCurrent(box)) return;
  const keys = heldKeys.splice(0);
  const enter = keys.indexOf("Enter");
  for (const key of enter < 0 ? keys : keys.slice(0, enter)) step(visible("[data-choice]"), MOVES[key]);
  if (enter < 1) return;
  // Nobody has read this row, so only the words that were typed can vouch for it.
  if (document.activeElement.matches("[data-matches]")) document.activeElement.click();
  else toast("Nothing was merged, as that row does not hold what you typed. Choose from the list.", "error");
}

queue.addEventListener("htmx:afterSettle", ({ target }) => target.id === "similar" && pressHeldKeys());
for (const name of ["htmx:responseError", "htmx:sendError", "panel"]) document.addEventListener(name, () => (heldKeys = []));
