// The queue's rules for fast hands: nothing is decided unseen, and no key is dropped without a word.

// Nobody reacts to a new item sooner, so an earlier decision was meant for the item before it.
const GLANCE_MS = 200;
// The letters that follow a refused key are the rest of a reason, not commands.
const BURST_MS = 500;
// These decide nothing, so they can wait their turn.
const PATIENT = ["j", "k", "s", "u"];

const queue = document.getElementById("queue");
const openWording = () => document.getElementById("item").dataset.shown;
let isBusy = false;
let asker;
let waiting = [];
let shown = openWording();
let shownAt = -Infinity;
let refusedAt = -Infinity;
let listScroll = 0;

function refuse(event, what) {
  event.preventDefault();
  event.stopImmediatePropagation();
  toast(`${what} came before the next item could be read, so it was not applied.`, "error");
}

document.addEventListener(
  "keydown",
  (event) => {
    if (event.key.length > 1 || !isShortcut(event)) return;
    const isBurst = event.timeStamp - refusedAt < BURST_MS;
    if (!isBusy && !isBurst) return;
    if (event.repeat || (!isBurst && PATIENT.includes(event.key))) {
      event.preventDefault();
      event.stopImmediatePropagation();
      if (!event.repeat) waiting.push(event.key);
    } else {
      // Only a key that opens a text box is followed by typing.
      if (isBurst || "erm".includes(event.key)) refusedAt = event.timeStamp;
      refuse(event, isBurst ? "Your typing" : `The key ${event.key.toUpperCase()}`);
    }
  },
  true,
);

queue.addEventListener("htmx:confirm", (event) => {
  const { target, elt, verb } = event.detail;
  if (target !== queue) return;
  const isUnseen = verb === "post" && !elt.matches("#undo") && performance.now() - shownAt < GLANCE_MS;
  // The same request again, as when Enter both changes and submits a filter, needs no notice.
  if (isBusy && (isPoll(elt) || (elt === asker && verb === "get"))) event.preventDefault();
  else if (isBusy || isUnseen) refuse(event, verb === "post" ? "That decision" : "That click");
});

queue.addEventListener("htmx:beforeSend", ({ detail: { target, elt, xhr } }) => {
  if (target !== queue || isPoll(elt)) return;
  [isBusy, asker] = [true, elt];
  queue.setAttribute("aria-busy", "true");
  xhr.addEventListener("loadend", () => {
    isBusy = false;
    queue.removeAttribute("aria-busy");
    // After a failure, a waiting undo would take back some earlier decision.
    if (xhr.status !== 200 || toasts.querySelector(".error.refused")) waiting = [];
    // A key's click would clear the notice of one that was refused.
    const notice = toasts.querySelector(".error");
    while (waiting.length && !isBusy) press(waiting.shift());
    if (notice && !notice.isConnected) toasts.append(notice);
  });
});

queue.addEventListener("htmx:beforeSwap", () => (listScroll = document.getElementById("list").scrollTop));

queue.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target !== queue) return;
  if (shown !== openWording()) [shown, shownAt] = [openWording(), performance.now()];
  document.getElementById("list").scrollTop = listScroll;
  arrive();
});

function arrive() {
  const item = document.getElementById("item");
  if (matchMedia("(width > 56rem)").matches) queue.querySelector("#list [aria-current]")?.scrollIntoView({ block: "nearest" });
  else scrollTo(0, 0);
  if (item.dataset.opens !== "decide") showPanel(item.dataset.opens);
  // Arrow keys change a menu of filters step by step, so it keeps the focus.
  else if (!document.activeElement.matches(".filters select")) item.focus({ preventScroll: true });
}

document.addEventListener("panel", ({ detail: name }) => {
  const address = new URL(location);
  if (name === "decide") address.searchParams.delete("panel");
  else address.searchParams.set("panel", name);
  history.replaceState(history.state, "", address);
});

arrive();
