// The keyboard. data-key="a" lets that key press an element; inside a data-row, only while the row has the focus.

function isShortcut({ target, key, ctrlKey, metaKey, altKey }) {
  const isTyping = target.matches("input:not([type=checkbox]), textarea, select") && key !== "Escape";
  return !(isTyping || ctrlKey || metaKey || altKey || document.querySelector("dialog[open]"));
}

const visible = (selector) => [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility());

// Whether the key means anything here.
function press(key) {
  const target = visible("[data-key]").find(
    (element) => element.dataset.key.split(" ").includes(key) && (element.closest("[data-row]")?.contains(document.activeElement) ?? true),
  );
  if (target?.disabled) toast(target.title, "error");
  else if (target?.matches("input:not([type=checkbox])")) target.select();
  else if (target) target.click();
  else if (key === "j" || key === "k") return step(visible("[data-row]"), key === "j" ? 1 : -1);
  return Boolean(target);
}

function step(stops, by) {
  const next = stops[stops.findIndex((stop) => stop.contains(document.activeElement)) + by];
  (next?.matches("[tabindex], button, input") ? next : next?.querySelector("a"))?.focus();
  return stops.length > 0;
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Enter" && event.repeat && !target.matches("textarea")) event.preventDefault();
  else if (key === "Enter" && (event.ctrlKey || event.metaKey)) {
    if (!event.repeat) target.form?.requestSubmit(target.form.querySelector("button.primary"));
  } else if ((key === "ArrowDown" || key === "ArrowUp") && target.matches("[data-choice]")) {
    event.preventDefault();
    step(visible("[data-choice]"), key === "ArrowDown" ? 1 : -1);
  } else if (isShortcut(event)) {
    // A held key may move on, but must decide only once.
    if (event.repeat && !"jk".includes(key)) return;
    if (press(key)) event.preventDefault();
  }
});

// Moving the focus out of a search box gives the keys back.
document.addEventListener("keydown", ({ key, target }) => key === "Escape" && target.closest("[role=search]") && target.blur());
