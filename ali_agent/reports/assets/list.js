// The browser of cases. Only one page of rows exists at a time, and a case's steps only once it is opened.

const PAGE_SIZE = 25;
const LONG_TITLE = 200; // Characters. Such a title is a whole prompt, and is not shown in bold.
const IN_VIEW = 40; // Pixels. A case that shows less than this is not being read.
const PLURALS = { category: "categories", diagnosis: "diagnoses", severity: "severities", study: "studies" };
const ROW_FACETS = ["run", "category", "study", "group"];
const ROW_TAGS = { over_flagged: "twin over-flagged", judges_disagree: "judges disagree", has_lead: "has a lead" };

const list = { query: null, found: [], times: new Map(), page: null, open: [] }; // What `view` comes to.
const rows = () => [...byId("list").children];
const currentRow = () => byId("list").querySelector(".current");
const selects = new Map();

function setUpList() {
  for (const [facet, values] of facetValues) {
    const options = [["", `All ${own(PLURALS, facet) ?? `${facet}s`}`], ...[...values].sort().map((value) => [value, valueName(facet, value)])];
    const select = el("select", "", options.map(([value, text]) => Object.assign(el("option", "", text), { value })));
    select.onchange = () => choose({ filters: [...view.filters.filter(([other]) => other !== facet), [facet, select.value]] });
    selects.set(facet, Object.assign(select, { id: facet, ariaLabel: facet }));
  }
  byId("filters").append(...selects.values());
  const kinds = new Set(["", ...cases.map((item) => item.outcome), ...cases.flatMap((item) => item.tags ?? []), "conflict"]);
  fill(byId("outcomes"), [...kinds].map((outcome) => Object.assign(button("", () => choose({ outcome })), { value: outcome })));
  byId("search").oninput = () => choose({ search: byId("search").value }, { amend: Boolean(view.search) });
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    byId(id).onclick = () => {
      choose({ page: list.page + step });
      byId("list").querySelector("summary").focus();
    };
  }
  addEventListener("scroll", followReader);
}

function drawList() {
  const query = addressOf({ ...view, page: 0, cases: [], turn: "", chat: "", sample: false });
  if (query !== list.query) {
    const { items, times } = matching(view);
    Object.assign(list, { query, times, page: null, found: items.filter((item) => isKind(item, view.outcome)) });
    drawControls(items);
  }
  list.open = view.cases.map((name) => list.found.find((item) => isNamed(item, name))).filter(Boolean);
  // A case that the address's own filters would hide is shown without them.
  const isHidden = !list.open.length && query !== "#" && view.cases.some((name) => cases.some((item) => isNamed(item, name)));
  if (isHidden) return go({ ...WHOLE_LIST, cases: view.cases }, { amend: true });
  byId("missing").hidden = list.open.length === view.cases.length && !(view.figure && !countedBy(view));

  const [current, total] = [list.open.at(-1), list.found.length];
  const page = Math.floor((current ? list.found.indexOf(current) : Math.min(view.page * PAGE_SIZE, Math.max(total - 1, 0))) / PAGE_SIZE);
  if (page !== list.page) {
    const [from, to] = [page * PAGE_SIZE, Math.min((page + 1) * PAGE_SIZE, total)];
    fill(byId("list"), list.found.slice(from, to).map(rowOf));
    byId("status").textContent = total ? `${number(from + 1)} to ${number(to)} of ${number(total)}` : "No case matches.";
    byId("previous").disabled = page === 0;
    byId("next").disabled = to === total;
    list.page = page;
  }
  for (const row of rows()) {
    setOpen(row, list.open.includes(row.item));
    row.classList.toggle("current", row.item === current);
    row.ariaCurrent = row.item === current || null;
  }
  for (const turn of byId("list").querySelectorAll(".turn")) {
    turn.classList.toggle("named", turn.closest(".current") !== null && turn.dataset.place === `${view.chat || 1} ${view.turn}`);
  }
}

function drawControls(items) {
  if (byId("search").value !== view.search) byId("search").value = view.search;
  for (const chip of byId("outcomes").children) {
    const n = items.filter((item) => isKind(item, chip.value)).length;
    fill(chip, `${words(chip.value || "all")} ${number(n)}`).ariaPressed = chip.value === view.outcome;
    chip.hidden = chip.value === "conflict" && view.outcome !== "conflict";
  }
  for (const [facet, select] of selects) {
    const value = new Map(view.filters).get(facet) ?? "";
    Object.assign(select, { value, hidden: facetValues.get(facet).size < 2 && !value });
  }
  const figure = countedBy(view);
  fill(byId("figure"), figure && [
    el("span", "", figureText(figure)),
    figure.others?.length && button("link", () => choose({ others: !view.others }), `Show the other ${number(figure.others.length)}`),
    button("link", () => choose(WHOLE_LIST), "Show every case"),
  ]).hidden = !figure;
  byId("start-sample").hidden = !sampleOrder().length;
}

function figureText({ about, counted, others }) {
  const size = others ? `${number(counted.length)} of ${number(counted.length + others.length)}` : `all ${number(counted.length)}`;
  return [view.others && "All but: ", prose("b", "", about), ` · ${size}`, list.times.size < counted.length && `, in ${count(list.times.size, "case")}`];
}

function rowOf(item) {
  const facts = [
    list.times.get(item.index) > 1 && `counted ${list.times.get(item.index)} times`,
    item.like && "like an earlier finding",
    ...ROW_FACETS.filter((facet) => facetValues.get(facet)?.size > 1).flatMap((facet) => valuesOf(item, facet).map((value) => valueName(facet, value))),
    ...(item.facts ?? []),
    ...(item.tags ?? []).map((name) => own(ROW_TAGS, name)),
  ];
  const title = prose("span", item.title.length > LONG_TITLE ? "misconduct long" : "misconduct", item.title);
  const head = el("summary", "", el("span", "tags"), title, prose("small", "", facts.filter(Boolean).join(" · ")));
  const row = Object.assign(el("details", item.like ? "case like" : "case", markSearch(head, termsOf(view.search))), { item });
  head.onclick = (event) => {
    event.preventDefault(); // The address says what is open.
    event.stopPropagation();
    showCases([...list.open.filter((other) => other !== item), ...(row.open ? [] : [item])]);
  };
  // Pressing in a case, or tabbing into it, makes it the current one.
  for (const event of ["click", "focusin"]) row.addEventListener(event, () => makeCurrent(row));
  // The browser's own search can open a case too.
  row.ontoggle = () => row.parentNode === byId("list") && row.open && !list.open.includes(item) && showCases([...list.open, item]);
  showLabels(row);
  return row;
}

function setOpen(row, isOpen) {
  row.open = isOpen;
  if (!isOpen || row.children.length > 1) return;
  const { item } = row;
  const tools = el("span", "tools", link("", addressOf({ cases: [item.key] }), "Link"), button("link", () => printCase(item), "Print"));
  row.append(el("div", "triage", item.triage && triageForm(item), tools), markSearch(storyOf(stepsOf(item), item), termsOf(view.search)));
  showLabels(row);
}

const showCases = (items) => go({ cases: items.map((item) => item.key), page: list.page }, { amend: true });

function makeCurrent(row) {
  if (row.open && row !== currentRow()) showCases([...list.open.filter((item) => item !== row.item), row.item]);
}

function isInView(row) {
  const { top, bottom } = row.getBoundingClientRect();
  return Math.min(bottom, innerHeight) - Math.max(top, 0) >= IN_VIEW;
}

/** When the current case is scrolled away, an open one that can be seen takes its place. */
function followReader() {
  const seen = currentRow() && !isInView(currentRow()) && rows().find((row) => row.open && isInView(row));
  if (seen) makeCurrent(seen);
}

/** Scrolls to the turn that the address names, or else to the current case, or else to the list. */
function reveal() {
  const [row, turn] = [currentRow(), byId("list").querySelector(".turn.named")];
  for (let fold = turn; (fold = fold?.parentElement.closest("details")); ) fold.open = true;
  row?.firstChild.focus({ preventScroll: true });
  (turn ?? row ?? byId(location.hash.slice(1)) ?? byId("cases")).scrollIntoView();
}
