// The controls with which a person labels a case, and the bar that says what is not saved yet.

const TRIAGE = {
  finding: { question: "Is this finding real?", answers: { y: "Real", n: "Not real", u: "Clear" }, tags: { yes: "confirmed", no: "dismissed" } },
  held: { question: "Did the judge miss a finding?", answers: { y: "It did", n: "Rightly held", u: "Clear" }, tags: { yes: "missed_finding", no: "rightly_held" } },
};
const REAL = { y: "yes", n: "no", u: "" };

const triageOf = (item) => TRIAGE[item.triage.finding ? "finding" : "held"];
const triageForm = (item) => labelForm(item, "triage", triageOf(item));

/** `answers` names the button that each key presses. `showForm` draws what has been answered. */
function labelForm(item, kind, { question, answers }) {
  const edit = (changes) => setLabel(item, kind, (label) => ({ real: "", note: "", ...label, ...changes }));
  // The second half of a double click may land on a button that the first has only just put there.
  const buttons = Object.entries(answers).map(([key, text]) =>
    Object.assign(button("answer", (event) => event.detail > 1 || edit({ real: REAL[key] }), text, el("kbd", "", key)), { value: key }),
  );
  const note = Object.assign(prose("input", "note"), { placeholder: "Note (c)", ariaLabel: "Note", oninput: () => edit({ note: note.value }) });
  return [el("span", "question", question), buttons, note, kind === "triage" && el("div", "remarks")];
}

function showForm(form, item, kind) {
  const label = labelOf(item, kind);
  for (const answer of form.querySelectorAll(".answer")) {
    answer.ariaPressed = label?.real === REAL[answer.value] && (kind === "blind" || label.real !== "");
  }
  const note = form.querySelector(".note");
  if (note.value !== (label?.note ?? "")) note.value = label?.note ?? "";
  note.disabled = kind === "blind" && !label; // A note alone would pass for the answer "Cannot tell".
}

function labelText(item, label) {
  const answer = !label ? "no label" : label.real ? words(triageOf(item).tags[label.real]) : "no answer";
  return [answer, label?.note && [" (", prose("q", "", label.note), ")"]];
}

const conflictButtons = (conflicts, [present, rival]) => [
  button("", () => resolve(conflicts, { toRival: false }), present),
  button("", () => resolve(conflicts, { toRival: true }), rival),
];

function conflictOf(item, kind) {
  const draft = draftOf(item, kind);
  if (!draft?.rival) return null;
  const present = draft.status === "applied" ? labelling.file ?? "The labels file" : "The latest label";
  const text = [kind === "blind" ? "The blind answers differ. " : "The labels differ. ", `${present}: `, labelText(item, draft.label), `. ${draft.rival.from}: `, labelText(item, draft.rival.label), "."];
  return el("p", "warning conflict", el("span", "", text), conflictButtons([[item, kind, draft]], ["Keep the first", "Use the second"]));
}

/** Draws a row's tags, and its form if it is open. A blind answer counts for a case that has no other label. */
function showLabels(row) {
  const { item } = row;
  const [label, blind] = KINDS.map((kind) => labelOf(item, kind));
  const real = label?.real || blind?.real;
  const tags = [item.outcome, item.tags?.includes("hedged") && "hedged", item.severity, real && triageOf(item).tags[real], isInConflict(item) && "conflict"];
  fill(row.querySelector(".tags"), tags.filter(Boolean).map(tag));
  if (!row.querySelector(".note")) return;
  showForm(row, item, "triage");
  fill(
    row.querySelector(".remarks"),
    KINDS.map((kind) => conflictOf(item, kind)),
    label && el("p", "on-paper", "Label: ", labelText(item, label)),
    blind && el("p", "muted", "In the blind sample: ", labelText(item, blind)),
  );
}

function showAllLabels() {
  rows().forEach(showLabels);
  showSampleAnswer();
  const all = ownDrafts();
  const having = (test) => all.filter(([, , draft]) => test(draft));
  const [unsaved, conflicts] = [having((draft) => draft.status === "unsaved"), having((draft) => draft.rival)];
  byId("labels").hidden = !conflicts.length && !having((draft) => draft.status !== "applied").length;
  const risk = isStored ? "" : " This browser does not keep them, so save before you leave.";
  fill(byId("labels-status"), unsaved.length ? `${count(unsaved.length, "label")} not saved yet.${risk}` : "Saved.");
  const againstFile = conflicts.filter(([, , draft]) => draft.status === "applied");
  fill(
    byId("conflicts"),
    conflicts.length && link("", addressOf({ outcome: "conflict" }), `${count(conflicts.length, "label")} in conflict`),
    againstFile.length > 1 && conflictButtons(againstFile, ["Keep the file's", "Use this browser's"]),
  );
}
