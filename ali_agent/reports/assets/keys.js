// The keyboard, and the start of it all.

const PREPARE_AFTER = 2000; // Milliseconds, which leave the processor to the first paint and the first click.

/** Opens the next case or the one before, alone. With none open, it opens the one that has the focus. */
function move(step) {
  if (sample) return moveInSample(step);
  const row = currentRow() ?? document.activeElement.closest(".case") ?? rows()[0];
  const next = row && list.found[list.found.indexOf(row.item) + (row.open ? step : 0)];
  if (!next) return;
  showCases([next]);
  reveal();
}

/** Acts on the case that is being read. One that is off screen is only brought back into view. */
function inCurrentCase(selector, action) {
  followReader();
  const node = sample ? byId("sample-case") : currentRow();
  if (node && !sample && !isInView(node)) reveal();
  else node?.querySelector(selector)?.[action]();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target.matches("input, select")) {
    if (event.target.matches("input") && ["Enter", "Escape"].includes(event.key)) {
      event.preventDefault();
      (sample ? byId("sample-case") : (currentRow() ?? rows()[0])?.firstChild)?.focus({ preventScroll: true });
    }
    return;
  }
  const answer = () => event.repeat || inCurrentCase(`.answer[value="${event.key}"]`, "click");
  const actions = {
    j: () => move(1),
    k: () => move(-1),
    y: answer,
    n: answer,
    u: answer,
    c: () => inCurrentCase(".note", "focus"),
    s: () => byId("labels").hidden || saveLabels(),
    "/": () => byId("search").focus(),
    Escape: () => sample && go({ sample: false }),
  };
  if (Object.hasOwn(actions, event.key)) {
    event.preventDefault();
    actions[event.key]();
  }
}

function onClick(event) {
  const anchor = event.target.closest("a[href^='#']");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (anchor.matches("nav a")) {
    event.preventDefault(); // It only scrolls, so the view stays as it is.
    byId(anchor.hash.slice(1)).scrollIntoView();
  } else if (anchor.href === location.href) {
    reveal(); // The browser reports no change.
  }
}

if (cases.length) {
  setUpCases();
  setUpLabels();
  setUpList();
  follow();
  showAllLabels();
  setTimeout(prepareSearch, PREPARE_AFTER);
  for (const hint of document.querySelectorAll(".for-labels")) hint.hidden = !cases.some((item) => item.triage);
  addEventListener("hashchange", follow);
  addEventListener("click", onClick);
  addEventListener("keydown", onKey);
  byId("save").onclick = saveLabels;
  byId("start-sample").onclick = () => go({ sample: true });
  byId("stop-sample").onclick = () => go({ sample: false });
}
