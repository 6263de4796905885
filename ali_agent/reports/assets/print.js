// Paper gets the cases that the view chooses, whole and with nothing folded. Afterwards the page is as it was.

let unfolded = null; // While printing, the folds to close again.
let printedAlone = null;

function printCase(item) {
  printedAlone = item;
  print();
}

/** What was done to the list, in words. */
function choices() {
  const figure = countedBy(view);
  return [
    figure && figureText(figure),
    ...view.filters.map(([facet, value]) => `${facet}: ${valueName(facet, value)}`),
    view.outcome && `outcome: ${words(view.outcome)}`,
    view.search && `search: ${view.search}`,
  ].filter(Boolean);
}

function beforePrinting() {
  if (unfolded) return;
  if (cases.length && !sample) {
    // With no filter, open cases are what the reader has chosen, and the summary is left out.
    const alone = printedAlone ? [printedAlone] : choices().length ? [] : list.open;
    const [items, named] = alone.length ? [alone, alone.map((item) => `case ${item.key}`)] : [list.found, choices()];
    fill(byId("printed-choice"), `${count(items.length, "case")} of ${number(cases.length)}`, named.map((choice) => ["; ", choice]));
    fill(byId("printed"), items.map(rowOf));
    for (const row of byId("printed").children) setOpen(row, true);
    document.body.classList.toggle("alone", alone.length > 0);
    if (byId("details")) byId("cases").before(byId("details")); // The cases can fill a hundred sheets.
  }
  unfolded = [...document.querySelectorAll("details:not([open], #list *)")];
  for (const fold of unfolded) fold.open = true;
}

function afterPrinting() {
  for (const fold of unfolded ?? []) fold.open = false;
  if (cases.length) fill(byId("printed"));
  if (byId("details")) document.querySelector("main").append(byId("details"));
  document.body.classList.remove("alone");
  unfolded = printedAlone = null;
}

// While it prints, Chromium can report the screen's media between counting the sheets and drawing them.
let isPrinting = false;
addEventListener("beforeprint", () => {
  isPrinting = true;
  beforePrinting();
});
addEventListener("afterprint", () => {
  isPrinting = false;
  afterPrinting();
});
matchMedia("print").addEventListener("change", (event) => isPrinting || (event.matches ? beforePrinting() : afterPrinting()));
