// The cases as data: their order, names and facets, and which of them a view chooses.

const facetValues = new Map([["run", new Set()]]);
const valuesOf = (item, facet) => [(facet === "run" ? item.run : own(item.facets ?? {}, facet)) ?? []].flat();
const valueName = (facet, value) => (facet === "run" && own(runNames, value)) || value;
const isKind = (item, kind) => !kind || item.outcome === kind || item.tags?.includes(kind) || (kind === "conflict" && isInConflict(item));
const termsOf = (search) => search.toLowerCase().split(/\s+/).filter(Boolean);
const isNamed = (item, name) => name === item.key || name === item.id;

function setUpCases() {
  const uses = new Map();
  let pack;
  for (const [index, item] of cases.entries()) {
    if (item.packed) pack = { ...item.packed, items: [] };
    if (!item.steps) pack.items.push(item);
    Object.assign(item, { index, pack });
    uses.set(item.id, (uses.get(item.id) ?? 0) + 1);
    for (const facet of ["run", ...Object.keys(item.facets ?? {})]) {
      if (!facetValues.has(facet)) facetValues.set(facet, new Set());
      for (const value of valuesOf(item, facet)) facetValues.get(facet).add(value);
    }
  }
  // Several runs can share an id. The address then names the run too.
  for (const item of cases) item.key = uses.get(item.id) > 1 ? `${item.run}/${item.id}` : item.id;
  cases.sort((a, b) => (a.rank ?? 0) - (b.rank ?? 0));
}

/** In a long report, the steps of most cases arrive compressed (see `_packed` in html.py). */
function stepsOf(item) {
  if (!item.steps) {
    const { text, size, items } = item.pack;
    JSON.parse(new TextDecoder().decode(inflate(atob(text), size))).forEach((steps, index) => (items[index].steps = steps));
  }
  return item.steps;
}

function textOf(item) {
  item.text ??= [item.id, item.title, item.facts ?? [], Object.values(item.facets ?? {}), textsOf(stepsOf(item))].flat(2).join("\n").toLowerCase();
  return item.text;
}

/** Gets the cases ready for the first search, a few at a time so that the page answers the reader meanwhile. */
function prepareSearch(from = 0) {
  cases.slice(from, from + 200).forEach(textOf);
  if (from < cases.length) setTimeout(prepareSearch, 0, from + 200);
}

/** The places of the cases that the view's figure counts, a case once for each of its parts that counts. */
function countedBy({ figure, others }) {
  const found = own(figures, figure);
  return found && (others ? { ...found, counted: found.others ?? [], others: found.counted } : found);
}

/** The cases that pass all of a view's filters but its outcome, and how many times its figure counts each. */
function matching(view) {
  const [figure, terms, times] = [countedBy(view), termsOf(view.search), new Map()];
  for (const index of figure?.counted ?? []) times.set(index, (times.get(index) ?? 0) + 1);
  const items = cases.filter(
    (item) =>
      (!figure || times.has(item.index)) &&
      view.filters.every(([facet, value]) => valuesOf(item, facet).includes(value)) &&
      terms.every((term) => textOf(item).includes(term)),
  );
  return { items, times };
}
