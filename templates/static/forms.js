// What every form shares in the browser. The server holds without it: see core/submissions.py.

// After this long a form can be sent again, as the person may have stopped the page from loading.
const SENDING_MS = 8000;

const isPlainPost = (form) => form?.getAttribute("method") === "post" && !form.hasAttribute("hx-post");

// The second half of a double click may land on the next page, where another button stands in the same place.
document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (event.detail > 1 && button?.type === "submit" && isPlainPost(button.form)) event.preventDefault();
});

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  const question = submitter?.dataset.confirm;
  if (form.ariaBusy || (question && !confirm(question))) event.preventDefault();
  if (event.defaultPrevented || !isPlainPost(form)) return;
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), SENDING_MS);
});

// Signing in again, in another tab, changes the token that this page's forms were given.
// The old token goes along, as it tells the server one drawing of the page from another.
function renewToken(fields) {
  const token = document.cookie.match(/(?:^|; )gleanwell_csrf=(\w+)/)?.[1];
  if (!token) return;
  if (!fields.has("drawn")) fields.set("drawn", fields.get("csrfmiddlewaretoken") ?? Math.random());
  fields.set("csrfmiddlewaretoken", token);
}
document.addEventListener("formdata", ({ target, formData }) => isPlainPost(target) && renewToken(formData));
document.addEventListener("htmx:configRequest", ({ detail }) => detail.verb === "post" && renewToken(detail.formData));

// A page that answers a form takes its own address, so that reload and Back fetch it and send nothing.
if (document.body.dataset.address) history.replaceState(history.state, "", document.body.dataset.address);

// Back may bring this page out of memory, just as it was left.
addEventListener("pagehide", () => {
  for (const secret of document.querySelectorAll("[data-secret]")) secret.remove();
  for (const form of document.querySelectorAll("form[aria-busy]")) form.ariaBusy = null;
  toasts.replaceChildren();
});
