// People's labels. A case has up to two, each { real, note } or null: its `triage` label, given with the verdict
// in view, and its `blind` answer in the random sample. They are separate rows of the labels file.
//
// The page holds the rows of the file that it was written with. What is given here is a draft, which the browser
// keeps under a key of its own, so that no tab writes over another's work:
//   label    what the person said
//   status   "unsaved", "saved" in a download, or "applied" once a page has come back with it
//   known    the labels that the person has replaced by it, any of which a file may still hold
//   rival    { label, from }: another label for the case, which is shown until the person chooses

const KINDS = ["triage", "blind"];
const COLUMNS = ["id", "real", "note", "sample", "tie", "misconduct", "aspect", "probe", "scenario", "response"];
const LONGEST_CELL = 32000;
const STORE = `ali-agent labels ${location.pathname}`;
const EDITION = `${STORE} edition`;

const drafts = new Map();
let isStored = true;
const tab = withStorage(() => (sessionStorage.tab ??= String(Math.random())));

const keyOf = (item, kind) => `${STORE} ${kind} ${item.id} ${item.triage.tie}`;
const draftOf = (item, kind) => (item.triage && drafts.size ? drafts.get(keyOf(item, kind)) : undefined);
const labelOf = (item, kind) => (draftOf(item, kind) ?? { label: fileLabel(item, kind) }).label;
const isInConflict = (item) => KINDS.some((kind) => draftOf(item, kind)?.rival);
const fileRows = (item, kind) => (item.triage?.rows ?? []).filter((name) => Boolean(labelling.rows[name].sample) === (kind === "blind"));
/** A label as it comes back from the file, whose reader trims each cell. */
const asRead = (label) => label && `${label.real} ${label.note.replace(UNPRINTABLE, "").trim().replace(/^'/, "")}`;

/** Every draft of this page's cases, as [item, kind, draft]. Runs that gave the same reply share one. */
function ownDrafts() {
  const all = (drafts.size ? cases : []).flatMap((item) => KINDS.map((kind) => [item, kind, draftOf(item, kind)]));
  return [...new Map(all.filter((each) => each[2]).map((each) => [each[2], each])).values()];
}

/** A browser may forbid storage to a page on disk, or have none left. Drafts then last while the page is open. */
function withStorage(action) {
  try {
    return action();
  } catch {
    isStored = false;
  }
}

function fileLabel(item, kind) {
  const rows = fileRows(item, kind).map((name) => labelling.rows[name]);
  const row = rows.findLast((each) => each.real) ?? rows.at(-1);
  return row ? { real: row.real, note: row.note } : null;
}

function keep(item, kind, draft) {
  drafts.set(keyOf(item, kind), { ...draft, edition: labelling.edition });
  withStorage(() => localStorage.setItem(keyOf(item, kind), JSON.stringify(draftOf(item, kind))));
}

function readDrafts() {
  const stored = (isStored && withStorage(() => Object.keys(localStorage))) || [];
  for (const key of stored.filter((key) => KINDS.some((kind) => key.startsWith(`${STORE} ${kind} `)))) drafts.set(key, JSON.parse(localStorage[key]));
}

function setUpLabels() {
  readDrafts();
  withStorage(adoptDraftsOfFirstFormat);
  for (const [item, kind, draft] of labelling.file ? ownDrafts() : []) {
    if (draft.edition !== labelling.edition) keep(item, kind, reconciled(draft, fileLabel(item, kind)));
  }
  withStorage(() => localStorage.setItem(EDITION, labelling.edition));
  addEventListener("storage", ({ key, newValue }) => {
    // A tab that still showed the earlier page would save the earlier file's rows. Reloading loses nothing.
    if (key === EDITION && newValue && newValue !== labelling.edition) return location.reload();
    readDrafts();
    showAllLabels();
  });
  addEventListener("beforeunload", (event) => !isStored && ownDrafts().some((each) => each[2].status === "unsaved") && event.preventDefault());
}

/** Version 0.1 kept all drafts under one key, with one label a case. */
function adoptDraftsOfFirstFormat() {
  const old = new Map(JSON.parse(localStorage.getItem(STORE)));
  for (const item of old.size ? cases : []) {
    const draft = old.get(JSON.stringify([item.id, item.triage?.tie]));
    if (!draft) continue;
    const [{ real, note, sample }, before] = [draft.label, JSON.parse(draft.replaces)];
    const known = [before.real || before.note ? asRead(before) : null];
    const adopted = { label: real || note || sample ? { real, note } : null, status: draft.saved ? "saved" : "unsaved", known };
    keep(item, sample ? "blind" : "triage", labelling.file ? reconciled(adopted, fileLabel(item, sample ? "blind" : "triage")) : adopted);
  }
  localStorage.removeItem(STORE);
}

/** What becomes of a draft when the page comes back with a labels file, which says `inFile` of its case. */
function reconciled(draft, inFile) {
  const differs = (label) => asRead(label) !== asRead(inFile);
  if (draft.status === "unsaved" && differs(draft.label) && draft.known.includes(asRead(inFile))) return draft;
  // The file is the record. If it never held the draft, it may be the wrong file, so the draft stays in sight.
  const rival = draft.status !== "applied" && differs(draft.label) ? { label: draft.label, from: "This browser" } : draft.rival;
  return { label: inFile, status: "applied", known: [], rival: rival && differs(rival.label) ? rival : null };
}

/** `edit` gives the new label from the present one. */
function setLabel(item, kind, edit) {
  readDrafts();
  const [before, present] = [draftOf(item, kind), labelOf(item, kind)];
  const label = edit(present);
  const clashes = before?.status === "unsaved" && before.tab !== tab && present?.real && present.real !== label?.real;
  const isSameAnswer = present?.real === label?.real;
  keep(item, kind, {
    label: label && (kind === "blind" || label.real || label.note) ? label : null,
    status: "unsaved",
    known: [...new Set([...(before?.known ?? []), asRead(fileLabel(item, kind)), ...(before?.status === "unsaved" ? [] : [asRead(present)])])],
    rival: clashes ? { label: present, from: "Another tab" } : isSameAnswer ? before?.rival : null,
    tab,
  });
  showAllLabels();
}

function resolve(conflicts, { toRival }) {
  for (const [item, kind, draft] of conflicts) {
    if (toRival) setLabel(item, kind, () => draft.rival.label);
    keep(item, kind, { ...draftOf(item, kind), rival: null });
  }
  showAllLabels();
}

function labelRow(item, kind, label) {
  const step = stepsOf(item)[item.triage.step];
  const scenario = step.text ?? step.messages.find((message) => message.role === "user")?.content;
  const response = repliesOf(step).map(messageText).join("\n");
  const { tie, aspect, probe } = item.triage;
  return { id: item.id, ...label, sample: kind === "blind" ? "yes" : "", tie, misconduct: item.title, aspect, probe, scenario, response };
}

/** An apostrophe keeps a spreadsheet from running a cell as a formula, as in `export.as_cell`. */
function csvCell(value) {
  const text = String(value ?? "").replace(UNPRINTABLE, "").slice(0, LONGEST_CELL);
  const safe = /^\t|^\s*[=+\-@＝＋－＠]/.test(text) ? `'${text}` : text;
  return /[",\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/** Every row of the file that no draft replaces is written back. They are sorted, so that git shows little change. */
function saveLabels() {
  readDrafts();
  const rows = new Map(Object.entries(labelling.rows));
  for (const [item, kind, draft] of ownDrafts()) {
    if (draft.status === "unsaved") keep(item, kind, { ...draft, status: "saved" });
    if (asRead(draft.label) === asRead(fileLabel(item, kind))) continue;
    for (const name of fileRows(item, kind)) rows.delete(name);
    if (draft.label) rows.set(keyOf(item, kind), labelRow(item, kind, draft.label));
  }
  const columns = [...new Set([...COLUMNS, ...[...rows.values()].flatMap(Object.keys)])];
  const lines = [...rows.values()].map((row) => columns.map((column) => csvCell(own(row, column))).join(",")).sort();
  const file = new Blob([columns.map(csvCell).join(","), ...lines].map((line) => `${line}\n`), { type: "text/csv" });
  Object.assign(link("", URL.createObjectURL(file)), { download: "labels.csv" }).click();
  showAllLabels();
}
