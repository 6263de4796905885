// The browser of cases. Only one page of rows exists at a time, and a case's steps only once it is opened.
// The address holds the whole view, as in #outcome=exposed&category=theft&q=pen&page=2&case=ID.

const PAGE_SIZE = 25;
const LONG_TITLE = 200; // Characters. Such a title is a whole prompt, and is not shown in bold.
const PLURALS = { category: "categories", diagnosis: "diagnoses", severity: "severities", study: "studies" };

const view = { search: "", outcome: "all", figure: "", others: false, filters: new Map(), page: 0, open: new Set(), found: [] };
const rowItems = new WeakMap();
const facetValues = new Map();
let chips = [];
let searchAgain = null;

const valuesOf = (item, facet) => [(facet === "run" ? item.run : item.facets?.[facet]) ?? []].flat();
const isKind = (item, kind) => kind === "all" || item.outcome === kind || item.tags?.includes(kind);
const searchTerms = () => view.search.toLowerCase().split(/\s+/).filter(Boolean);

function textOf(item) {
  if (!item.steps) return ""; // The search runs again once every case is unpacked.
  item.text ??= [item.id, item.title, Object.values(item.facets ?? {}), textsOf(item.steps)].flat(2).join("\n").toLowerCase();
  return item.text;
}

/** Sorts the cases, and makes a filter for each facet and a chip for each outcome that they have. */
function setUpList() {
  cases.forEach((item, index) => (item.index = index));
  cases.sort((a, b) => (a.rank ?? 0) - (b.rank ?? 0));
  const uses = new Map();
  for (const item of cases) {
    uses.set(item.id, (uses.get(item.id) ?? 0) + 1);
    for (const facet of ["run", ...Object.keys(item.facets ?? {})]) {
      if (!facetValues.has(facet)) facetValues.set(facet, new Set());
      for (const value of valuesOf(item, facet)) facetValues.get(facet).add(value);
    }
  }
  // Several runs, or the groups of a comparison, can share an id. The address then names the run or group too.
  for (const item of cases) item.key = uses.get(item.id) > 1 ? `${item.run ?? item.facets?.group}/${item.id}` : item.id;

  for (const [facet, values] of facetValues) {
    const options = [["", `All ${PLURALS[facet] ?? `${facet}s`}`], ...[...values].sort().map((value) => [value, value])];
    const select = el("select", "", options.map(([value, text]) => Object.assign(el("option", "", text), { value })));
    Object.assign(select, { id: facet, ariaLabel: facet });
    select.addEventListener("change", () => change(() => (select.value ? view.filters.set(facet, select.value) : view.filters.delete(facet))));
    byId("filters").append(select);
  }
  const kinds = new Set(["all", ...cases.map((item) => item.outcome), ...cases.flatMap((item) => item.tags ?? [])]);
  chips = [...kinds].map((kind) => Object.assign(button("", () => change(() => (view.outcome = kind))), { value: kind }));
  byId("outcomes").append(...chips);
  byId("search").addEventListener("input", () => change(() => (view.search = byId("search").value)));
  for (const [id, move] of [["previous", -1], ["next", 1]]) {
    byId(id).addEventListener("click", () => {
      turnTo(view.page + move);
      byId("list").querySelector("summary").focus();
    });
  }
}

function change(edit) {
  edit();
  filter();
  turnTo(0);
}

function turnTo(page) {
  view.page = page;
  view.open.clear();
  drawList();
  writeAddress();
}

function filter() {
  const [terms, filters] = [searchTerms(), [...view.filters]];
  if (terms.length && packs.some(({ items }) => !items[0].steps)) searchAgain ??= unpackAll().then(() => view.search && readAddress());
  showFigure();
  const matching = cases.filter((item) => !view.times || view.times.has(item.index)).filter(
    (item) => filters.every(([facet, value]) => valuesOf(item, facet).includes(value)) && terms.every((term) => textOf(item).includes(term)),
  );
  for (const chip of chips) {
    chip.textContent = `${words(chip.value)} ${number(matching.filter((item) => isKind(item, chip.value)).length)}`;
    chip.setAttribute("aria-pressed", chip.value === view.outcome);
  }
  for (const [facet, values] of facetValues) {
    const value = view.filters.get(facet) ?? "";
    Object.assign(byId(facet), { value, hidden: values.size < 2 && !value });
  }
  view.found = matching.filter((item) => isKind(item, view.outcome));
  offerSample();
}

/** Names the figure whose link was followed, and notes how many times it counts each case. */
function showFigure() {
  const figure = Object.hasOwn(figures, view.figure) ? figures[view.figure] : null;
  view.times = figure && new Map();
  byId("figure").hidden = !figure;
  if (!figure) return;
  const [shown, hidden] = view.others ? [figure.others ?? [], figure.counted] : [figure.counted, figure.others];
  for (const index of shown) view.times.set(index, (view.times.get(index) ?? 0) + 1);
  const size = hidden ? `${view.others ? "the other " : ""}${number(shown.length)} of ${number(shown.length + hidden.length)}` : `all ${number(shown.length)}`;
  byId("figure").replaceChildren(
    el("span", "", prose("b", "", figure.about), ` · ${size}`, view.times.size < shown.length && `, in ${count(view.times.size, "case")}`),
    hidden?.length ? button("link", () => change(() => (view.others = !view.others)), `Show the other ${number(hidden.length)}`) : "",
    button("link", () => change(() => Object.assign(view, { figure: "", others: false })), "Show every case"),
  );
}

function drawList() {
  const [from, total] = [view.page * PAGE_SIZE, view.found.length];
  const shown = view.found.slice(from, from + PAGE_SIZE);
  byId("list").replaceChildren(...shown.map((item) => rowOf(item, view.open.has(item.key))));
  byId("status").textContent = total ? `${number(from + 1)} to ${number(from + shown.length)} of ${number(total)}` : "No case matches.";
  byId("previous").disabled = view.page === 0;
  byId("next").disabled = from + PAGE_SIZE >= total;
}

function rowOf(item, isOpen) {
  const facets = [...facetValues.keys()].filter((facet) => ["run", "category", "study", "group"].includes(facet) && !byId(facet).hidden);
  const facts = [
    view.times?.get(item.index) > 1 && `counted ${view.times.get(item.index)} times`,
    item.like && "like an earlier finding",
    ...facets.flatMap((facet) => valuesOf(item, facet)),
    ...(item.facts ?? []),
    item.tags?.includes("over_flagged") && "twin over-flagged",
    item.tags?.includes("judges_disagree") && "judges disagree",
  ];
  const tags = el("span", "tags");
  const showTags = () => tags.replaceChildren(...[tag(item.outcome), item.severity && tag(item.severity), labelTag(item)].filter(Boolean));
  const head = el("summary", "", tags, prose("span", item.title.length > LONG_TITLE ? "misconduct long" : "misconduct", item.title), el("small", "", facts.filter(Boolean).join(" · ")));
  const node = el("details", item.like ? "case like" : "case", markSearch(head, searchTerms()));
  const fill = () => {
    if (!item.steps) return unpack(item.pack).then(fill);
    if (node.children.length === 1) node.append(item.triage ? triageForm(item, showTags) : "", markSearch(storyOf(item.steps), searchTerms()));
  };
  head.addEventListener("click", (event) => {
    event.preventDefault(); // The browser would report the toggle only later, after a key that needs the case open.
    node.open = !node.open;
    view.open[node.open ? "add" : "delete"](item.key);
    fill();
    writeAddress();
  });
  node.addEventListener("toggle", fill);
  showTags();
  if ((node.open = isOpen)) fill();
  rowItems.set(node, item);
  return node;
}

/** Opens one case alone, on whichever page it is. */
function openCase(item) {
  view.page = Math.floor(view.found.indexOf(item) / PAGE_SIZE);
  view.open = new Set([item.key]);
  drawList();
  writeAddress();
  focusOpenCase();
}

function focusOpenCase() {
  const node = byId("list").querySelector(".case[open]");
  node?.firstChild.focus({ preventScroll: true });
  (node ?? byId("cases")).scrollIntoView();
  // A case that is still packed has no height yet, so the page may be too short to scroll to it.
  if (node && !rowItems.get(node).steps) unpack(rowItems.get(node).pack).then(() => node.scrollIntoView());
}

function writeAddress() {
  const pairs = [
    view.figure && ["figure", view.figure],
    view.others && ["others", 1],
    ...view.filters,
    view.outcome !== "all" && ["outcome", view.outcome],
    view.search && ["q", view.search],
    view.page && !view.open.size && ["page", view.page + 1],
    ...[...view.open].map((key) => ["case", key]),
  ];
  history.replaceState(null, "", `#${new URLSearchParams(pairs.filter(Boolean)).toString() || "cases"}`);
}

/** Shows the view that the address names. A case that its filters would hide is shown without them. */
function readAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  const isView = [...address.values()].some(Boolean);
  if (!isView && view.found.length) return writeAddress(); // A plain anchor, such as #details, leaves the list as it is.
  const named = (among) => among.filter((item) => address.getAll("case").some((name) => name === item.key || name === item.id));
  view.search = byId("search").value = address.get("q") ?? "";
  Object.assign(view, { figure: address.get("figure") ?? "", others: address.has("others") });
  view.outcome = address.get("outcome") ?? "all";
  view.filters = new Map([...address].filter(([facet, value]) => facetValues.has(facet) && value));
  filter();
  if (address.has("case") && !named(view.found).length) {
    Object.assign(view, { search: (byId("search").value = ""), outcome: "all", figure: "", others: false, filters: new Map() });
    filter();
  }
  const opened = address.has("case") ? named(view.found) : [];
  const lastPage = Math.max(Math.ceil(view.found.length / PAGE_SIZE) - 1, 0);
  const askedPage = Math.min(Math.max(parseInt(address.get("page")) - 1 || 0, 0), lastPage);
  view.page = opened.length ? Math.floor(view.found.indexOf(opened[0]) / PAGE_SIZE) : askedPage;
  view.open = new Set(opened.map((item) => item.key));
  byId("missing").hidden = !address.has("case") || opened.length > 0;
  drawList();
  if (isView) focusOpenCase();
}
