// The keyboard, printing, and the start of it all.

const isBlind = () => document.body.classList.contains("blind");

/** The case in which the focus lies, or else the one that is open. */
const currentCase = () =>
  isBlind() ? byId("sample-case") : (document.activeElement.closest(".case") ?? byId("list").querySelector(".case[open]"));

function move(step) {
  if (isBlind()) return moveInSample(step);
  const node = currentCase();
  const at = node ? view.found.indexOf(rowItems.get(node)) : view.page * PAGE_SIZE;
  const next = view.found[node?.open ? at + step : at];
  if (next) openCase(next);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const node = currentCase();
  if (event.target.matches("input, select")) {
    if (event.target.matches("input") && ["Enter", "Escape"].includes(event.key)) {
      event.preventDefault();
      (isBlind() ? node : (node ?? byId("list")).querySelector("summary"))?.focus({ preventScroll: true });
    }
    return;
  }
  const form = node?.open === false ? null : node?.querySelector(".triage");
  const answer = () => event.repeat || form?.querySelector(`button[title="Press ${event.key}"]`)?.click();
  const actions = {
    j: () => move(1),
    k: () => move(-1),
    y: answer,
    n: answer,
    u: answer,
    c: () => form?.querySelector(".note")?.focus(),
    s: () => byId("labels").hidden || saveLabels(),
    "/": () => byId("search").focus(),
    Escape: () => isBlind() && stopSample(),
  };
  if (Object.hasOwn(actions, event.key)) {
    event.preventDefault();
    actions[event.key]();
  }
}

/** Paper gets every case that the filters choose, with nothing folded. Afterwards the page is as it was. */
function setUpPrinting() {
  let unfolded = null;
  const before = () => {
    if (unfolded) return;
    if (cases.length) {
      byId("list").replaceChildren(...view.found.map((item) => rowOf(item, true)));
      byId("status").textContent = `${count(view.found.length, "case")} of ${number(cases.length)}`;
    }
    unfolded = [...document.querySelectorAll("details:not([open])")];
    for (const fold of unfolded) fold.open = true;
  };
  const after = () => {
    if (!unfolded) return;
    for (const fold of unfolded) fold.open = false;
    unfolded = null;
    if (cases.length) drawList();
  };
  // While it prints, Chromium can report the screen's media between counting the sheets and drawing them.
  let isPrinting = false;
  addEventListener("beforeprint", () => {
    isPrinting = true;
    before();
  });
  addEventListener("afterprint", () => {
    isPrinting = false;
    after();
  });
  matchMedia("print").addEventListener("change", (event) => isPrinting || (event.matches ? before() : after()));
}

setUpPrinting();
if (cases.length) {
  setUpList();
  readAddress();
  showLabelBar();
  setTimeout(unpackAll, UNPACK_AFTER);
  for (const hint of document.querySelectorAll(".for-labels")) hint.hidden = !cases.some((item) => item.triage);
  addEventListener("hashchange", readAddress);
  // A link to the present address changes nothing, but should still lead to its cases.
  addEventListener("click", (event) => event.target.closest("a")?.href === location.href && focusOpenCase());
  addEventListener("keydown", onKey);
  byId("save").addEventListener("click", saveLabels);
  byId("start-sample").addEventListener("click", startSample);
  byId("stop-sample").addEventListener("click", stopSample);
}
