// The address is the view. Every control changes the address through `go`, and `render` draws what it says:
//   #figure=ID&category=theft&outcome=exposed&q=pen&case=FIRST&case=CURRENT&turn=3

const WHOLE_LIST = { figure: "", others: false, filters: [], outcome: "", search: "", page: 0, cases: [], turn: "", chat: "", sample: false };
let view = WHOLE_LIST;

function readAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  const text = (name) => address.get(name) ?? "";
  return {
    figure: text("figure"),
    others: address.has("others"),
    filters: [...address].filter(([facet, value]) => facetValues.has(facet) && value),
    outcome: text("outcome") === "all" ? "" : text("outcome"),
    search: text("q"),
    page: Math.max(parseInt(text("page")) - 1 || 0, 0),
    cases: address.getAll("case"), // Those that are open. The last is the current one, which the keys label.
    turn: text("turn"), // In the current case.
    chat: text("chat"), // Which of its conversations has the turn, if not the first.
    sample: address.has("sample"),
  };
}

function addressOf(changes) {
  const { figure, others, filters, outcome, search, page, cases, turn, chat, sample } = { ...WHOLE_LIST, ...changes };
  const pairs = [
    ...Object.entries({ figure, others: +others }),
    ...filters,
    ...Object.entries({ outcome, q: search, page: !cases.length && page && page + 1 }),
    ...cases.map((name) => ["case", name]),
    ...Object.entries({ chat, turn, sample: +sample }),
  ];
  return `#${new URLSearchParams(pairs.filter(([, value]) => value))}`;
}

/** Another list is a step in the browser's history. Opening a case, or typing on, only amends the step. */
function go(changes, { amend = false } = {}) {
  const address = addressOf({ ...view, turn: "", chat: "", ...changes });
  if (address !== (location.hash || "#")) history[amend ? "replaceState" : "pushState"](null, "", address);
  render();
}

const choose = (changes, options) => go({ page: 0, cases: [], ...changes }, options);

function render() {
  view = readAddress();
  drawList();
  drawSample();
}

/** For an address that came from outside the list: a link, Back or a reload. */
function follow() {
  render();
  if (location.hash.length > 1 && !view.sample) reveal();
}
