// Behaviour that markup asks for with data attributes. The content security policy allows no inline script.

const toasts = document.getElementById("toasts");

function toast(text, kind = "") {
  toasts.append(Object.assign(document.createElement("p"), { textContent: text, className: kind }));
}

// The latest error or warning stays until the next click or success. Other notes go by themselves.
const LASTING = ".error, .warning";
const notes = (selector) => [...toasts.querySelectorAll(selector)];
const dismissErrors = () => notes(LASTING).forEach((note) => note.remove());
let fading;
function tidyToasts() {
  const passing = `p:not(${LASTING})`;
  for (const kind of [LASTING, passing]) notes(kind).slice(0, -1).forEach((note) => note.remove());
  clearTimeout(fading);
  fading = setTimeout(() => notes(passing).forEach((note) => note.remove()), 4000);
}
new MutationObserver(tidyToasts).observe(toasts, { childList: true });
tidyToasts();

// data-show="x" shows the panels that name x in data-panel, and hides the others.
function showPanel(name) {
  for (const panel of document.querySelectorAll("[data-panel]")) panel.hidden = !panel.dataset.panel.split(" ").includes(name);
  const field = [...document.querySelectorAll("[data-focus]")].find((element) => element.checkVisibility());
  (field ?? document.querySelector("[data-opens]"))?.focus();
  field?.setSelectionRange?.(field.value.length, field.value.length);
  document.dispatchEvent(new CustomEvent("panel", { detail: name }));
}

async function copy(code) {
  try {
    await navigator.clipboard.writeText(code.textContent);
    toast("Copied.");
  } catch {
    // Browsers offer no clipboard over plain HTTP.
    getSelection().selectAllChildren(code);
    toast("Selected. Copy it with Ctrl+C or ⌘C.");
  }
}

document.addEventListener("click", dismissErrors, true);
document.addEventListener("click", ({ target }) => {
  const pressed = target.closest("[data-show], [data-copy], [data-dialog], [data-tick-all]");
  if (!pressed) return;
  const asked = pressed.dataset;
  if (asked.show) showPanel(asked.show);
  else if (asked.dialog) document.getElementById(asked.dialog).showModal();
  else if (asked.tickAll) {
    const boxes = [...document.getElementsByName(asked.tickAll)];
    const checked = boxes.some((box) => !box.checked);
    boxes.forEach((box) => Object.assign(box, { checked }));
  } else copy(pressed.previousElementSibling);
});

// On a phone the bars scroll sideways.
for (const link of document.querySelectorAll(".sidebar [aria-current], .tabs [aria-current]")) {
  const bar = link.closest(".tabs, .sidebar nav");
  bar.scrollLeft = link.getBoundingClientRect().right - bar.getBoundingClientRect().right + 48;
}

const isPoll = (element) => element?.getAttribute("hx-trigger")?.startsWith("every");

// A success takes away the errors from before its request. An error raised since is still news.
document.addEventListener("htmx:beforeSend", ({ detail: { elt, xhr } }) => {
  const isUnasked = isPoll(elt) || elt.getAttribute("hx-trigger")?.startsWith("load");
  const earlier = isUnasked ? [] : notes(LASTING);
  xhr.addEventListener("load", () => xhr.status < 400 && earlier.forEach((note) => note.remove()));
});

// A failed request leaves the page, and whatever was typed in it, as it was.
function failed({ detail }, text) {
  if (!isPoll(detail.elt)) toast(text, "error");
}
document.addEventListener("htmx:responseError", (event) => {
  const { xhr } = event.detail;
  const explained = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  failed(event, explained ? xhr.responseText : `The server answered ${xhr.status}. What you typed is still here: try again.`);
});
for (const name of ["htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(name, (event) => failed(event, "The server did not answer. What you typed is still here: try again."));
}

// Polling rests while the tab is hidden, and leaves alone whatever the reader is using.
function isInUse(region) {
  const selection = getSelection();
  const focused = document.activeElement;
  // htmx gives the focus back to an element that has an id.
  const wouldLoseFocus = region.contains(focused) && !focused.id;
  return wouldLoseFocus || (!selection.isCollapsed && selection.containsNode(region, true)) || region.querySelector("details[open]");
}
document.addEventListener("htmx:beforeRequest", (event) => {
  if (isPoll(event.detail.elt) && document.hidden) event.preventDefault();
});
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (isPoll(detail.requestConfig.elt) && isInUse(detail.target)) detail.shouldSwap = false;
});
document.addEventListener("htmx:oobBeforeSwap", ({ detail }) => {
  if (detail.target === toasts) return;
  const isSame = detail.target.textContent.trim() === detail.fragment.textContent.trim();
  if (isSame || isInUse(detail.target)) detail.shouldSwap = false;
});
