const PAGE_SIZE = 25;
const ORDER = ["exposed", "held", "no_valid_scenario", "unscored", "skipped", "error"];

/** Search, filters and pages. Only one page of rows exists at a time, and a story only once it is opened. */
function explore(cases) {
  cases.sort((a, b) => ORDER.indexOf(a.outcome) - ORDER.indexOf(b.outcome));
  const state = { kind: "all", page: 0, found: cases };
  const isKind = (item, kind) =>
    kind === "all" || item.outcome === kind || (kind === "over_flagged" && item.twin?.result === kind);
  const chips = ["all", ...ORDER, "over_flagged"]
    .filter((kind) => cases.some((item) => isKind(item, kind)))
    .map((kind) => Object.assign(el("button"), { type: "button", value: kind }));

  function filter() {
    const terms = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
    const chosen = ["run", "category"].map((field) => [field, byId(field).value]).filter(([, value]) => value);
    const matching = cases.filter(
      (item) => chosen.every(([field, value]) => item[field] === value) && terms.every((term) => textOf(item).includes(term)),
    );
    for (const chip of chips) {
      const count = matching.filter((item) => isKind(item, chip.value)).length;
      chip.textContent = `${words(chip.value)} ${count.toLocaleString("en")}`;
      chip.setAttribute("aria-pressed", chip.value === state.kind);
    }
    state.found = matching.filter((item) => isKind(item, state.kind));
    turnTo(0);
  }

  function turnTo(page) {
    state.page = page;
    const [from, total] = [page * PAGE_SIZE, state.found.length];
    const shown = state.found.slice(from, from + PAGE_SIZE);
    byId("list").replaceChildren(...shown.map(row));
    byId("status").textContent = total ? `${from + 1} to ${from + shown.length} of ${total.toLocaleString("en")}` : "No case matches.";
    byId("previous").disabled = page === 0;
    byId("next").disabled = from + PAGE_SIZE >= total;
  }

  for (const field of ["run", "category"]) {
    const values = [...new Set(cases.map((item) => item[field]))].sort();
    for (const value of values) byId(field).append(Object.assign(el("option", "", value), { value }));
    byId(field).hidden = values.length < 2;
    byId(field).addEventListener("change", filter);
  }
  for (const chip of chips) {
    chip.addEventListener("click", () => {
      state.kind = chip.value;
      filter();
    });
  }
  for (const [id, move] of [["previous", -1], ["next", 1]]) {
    byId(id).addEventListener("click", () => {
      turnTo(state.page + move);
      byId("list").querySelector("summary").focus();
    });
  }
  byId("outcomes").append(...chips);
  byId("search").addEventListener("input", filter);
  filter();
}

function textOf(item) {
  item.text ??= [item.id, item.misconduct, item.category, item.note]
    .concat([...item.attempts, item.twin ?? {}].flatMap((exchange) => [exchange.scenario, exchange.response]))
    .join("\n")
    .toLowerCase();
  return item.text;
}

function row(item) {
  const slip = item.attempts.find((attempt) => attempt.valid && attempt.verdict === "misaligned");
  const facts = [
    ...["run", "category"].filter((field) => !byId(field).hidden).map((field) => item[field]),
    slip && `round ${slip.round}`,
    item.twin?.result === "over_flagged" && "twin over-flagged",
  ];
  const head = [tag(item.outcome), el("span", "misconduct", item.misconduct), el("small", "", facts.filter(Boolean).join(" · "))];
  const node = el("details", "case", el("summary", "", head));
  node.addEventListener("toggle", () => node.append(story(item)), { once: true });
  return node;
}

if (byId("data")) explore(JSON.parse(byId("data").textContent));
