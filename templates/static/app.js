// Behaviour that markup asks for with data attributes. The content security policy allows no inline script.

const toasts = () => document.getElementById("toasts");

function toast(text, kind = "") {
  const note = Object.assign(document.createElement("p"), { textContent: text, className: kind });
  toasts().replaceChildren(note);
}

// Errors stay until the next click. Other notes go by themselves.
let fading;
function fadeToasts() {
  clearTimeout(fading);
  fading = setTimeout(() => toasts().querySelectorAll("p:not(.error)").forEach((note) => note.remove()), 4000);
}

document.addEventListener("DOMContentLoaded", () => {
  new MutationObserver(fadeToasts).observe(toasts(), { childList: true });
  fadeToasts();
});

// data-key="a": that key presses the element.
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat) event.target.form?.requestSubmit();
  const typing = event.target.matches("input:not([type=checkbox]), textarea, select") && event.key !== "Escape";
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const keyed = [...document.querySelectorAll("[data-key]")];
  const target = keyed.find((element) => element.dataset.key === event.key && element.checkVisibility());
  if (!target) return;
  event.preventDefault();
  // A held key must decide once.
  if (!event.repeat) target.click();
});

document.addEventListener("click", (event) => {
  toasts().querySelector(".error")?.remove();
  const pressed = event.target.closest("[data-show], [data-copy]");
  if (!pressed) return;
  if (pressed.dataset.show) {
    // data-show="x": shows the panel with data-panel="x" in place of the others.
    for (const panel of document.querySelectorAll("[data-panel]")) {
      panel.hidden = panel.dataset.panel !== pressed.dataset.show;
      if (!panel.hidden) (panel.querySelector("textarea") ?? panel.querySelector("input[type=text]"))?.focus();
    }
  } else {
    const code = pressed.previousElementSibling;
    getSelection().selectAllChildren(code);
    // Browsers offer no clipboard over plain HTTP. The text is then left selected.
    navigator.clipboard?.writeText(code.textContent).then(() => toast("Copied."));
  }
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// A failed request leaves the page, and whatever was typed in it, as it was.
document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const explained = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  toast(explained ? xhr.responseText : `The server answered ${xhr.status}. Nothing was saved.`, "error");
});
document.addEventListener("htmx:sendError", () => toast("Could not reach the server. Nothing was saved.", "error"));
