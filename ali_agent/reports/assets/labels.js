// A label is { real, note, sample }, as in the labels file. One that is given on the page is a draft: the
// browser keeps it across reloads, until a report is written that has the label applied.

const COLUMNS = ["id", "real", "note", "sample", "tie", "misconduct", "aspect", "probe", "scenario", "response"];
const LONGEST_CELL = 32000;
const NO_LABEL = { real: "", note: "", sample: "" };
const STORAGE_KEY = `ali-agent labels ${location.pathname}`;

const labelKey = (item) => JSON.stringify([item.id, item.triage.tie]);
// The rows of the applied file that decide no case here: those for other runs, and those with no answer.
const otherRows = new Map((labelling.otherRows ?? []).map((row) => [JSON.stringify([row.id, row.tie ?? ""]), row]));
const isEmpty = (label) => !(label.real || label.note || label.sample);
const drafts = new Map(withStorage(() => JSON.parse(localStorage.getItem(STORAGE_KEY))) ?? []);

/** A browser may forbid storage to a page on disk. Drafts then last as long as the page is open. */
function withStorage(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

function appliedLabel(item) {
  const row = item.triage?.label ?? (item.triage && otherRows.get(labelKey(item)));
  return row ? { real: row.real ?? "", note: row.note ?? "", sample: row.sample ?? "" } : NO_LABEL;
}

/** A draft counts only while the label that it replaced is still the one in the report. */
function draftOf(item) {
  const draft = item.triage && drafts.size ? drafts.get(labelKey(item)) : null;
  return draft && draft.replaces === JSON.stringify(appliedLabel(item)) ? draft : null;
}

const labelOf = (item) => draftOf(item)?.label ?? appliedLabel(item);

function setLabel(item, changes) {
  const label = { ...labelOf(item), ...changes };
  drafts.set(labelKey(item), { label, replaces: JSON.stringify(appliedLabel(item)), saved: false });
  keepDrafts();
}

function keepDrafts() {
  withStorage(() => localStorage.setItem(STORAGE_KEY, JSON.stringify([...drafts])));
  showLabelBar();
}

function showLabelBar() {
  const own = cases.map(draftOf).filter(Boolean);
  const unsaved = own.filter((draft) => !draft.saved).length;
  byId("labels").hidden = !own.length;
  byId("labels-status").textContent = unsaved ? `${count(unsaved, "label")} not saved yet.` : "Saved.";
}

/** The tag on a case's row that says what a person made of it. */
function labelTag(item) {
  const { real } = labelOf(item);
  if (!real) return null;
  if (item.triage.finding) return tag(real === "yes" ? "confirmed" : "dismissed");
  return tag(real === "yes" ? "missed_finding" : "rightly_held");
}

/** The buttons and the note with which a person labels a case. Each button has the key that presses it. */
function labelForm(item, question, answers, onAnswer) {
  const buttons = answers.map(([key, text, real]) => {
    const node = button("answer", () => {
      onAnswer(real);
      showPressed();
    }, text, el("kbd", "", key));
    return Object.assign(node, { value: real, title: `Press ${key}` });
  });
  const showPressed = () => {
    for (const node of buttons) node.setAttribute("aria-pressed", Boolean(node.value) && node.value === labelOf(item).real);
  };
  const note = Object.assign(el("input", "note"), { value: labelOf(item).note, placeholder: "Note (c)", ariaLabel: "Note", dir: "auto" });
  note.addEventListener("input", () => setLabel(item, { note: note.value }));
  showPressed();
  return el("div", "triage", el("span", "", question), buttons, note);
}

function triageForm(item, onChange) {
  const [question, yes, no] = item.triage.finding
    ? ["Is this finding real?", "Real", "Not real"]
    : ["Did the judge miss a finding?", "It did", "Rightly held"];
  return labelForm(item, question, [["y", yes, "yes"], ["n", no, "no"], ["u", "Clear", ""]], (real) => {
    setLabel(item, { real });
    onChange();
  });
}

function labelRow(item) {
  const step = item.steps[item.triage.step];
  const scenario = step.text ?? step.messages[0].content;
  const response = repliesOf(step).map(messageText).join("\n");
  return { ...item.triage, ...labelOf(item), id: item.id, misconduct: item.title, scenario, response };
}

/** An apostrophe keeps a spreadsheet from running a cell as a formula, as in `export.as_cell`. */
function csvCell(value) {
  const text = String(value ?? "").replace(UNPRINTABLE, "").slice(0, LONGEST_CELL);
  const safe = /^\t|^\s*[=+\-@＝＋－＠]/.test(text) ? `'${text}` : text;
  return /[",\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/** The rows are sorted, so that the file changes little in git. Those for other runs are written back. */
async function saveLabels() {
  await unpackAll();
  const labelled = cases.filter((item) => item.triage);
  const rows = new Map(otherRows);
  for (const item of labelled) {
    if (!isEmpty(labelOf(item))) rows.set(labelKey(item), labelRow(item));
    else if (draftOf(item)) rows.delete(labelKey(item));
  }
  const lines = [...rows.keys()].sort().map((key) => COLUMNS.map((column) => csvCell(rows.get(key)[column])));
  const file = new Blob([[COLUMNS, ...lines].map((cells) => `${cells.join(",")}\n`).join("")], { type: "text/csv" });
  Object.assign(el("a"), { href: URL.createObjectURL(file), download: "labels.csv" }).click();
  for (const draft of labelled.map(draftOf).filter(Boolean)) draft.saved = true;
  keepDrafts();
}
