// Blind labelling. Cases come in the random order that the corrected rate assumes, with every verdict hidden.
// An answer can be changed only until the person leaves the sample, since they may then see the verdict.

let sample = null; // The `cases` in order, the `first` of this sitting, the one that is shown `at`, and the `size`.

/** A sample is of one run, so a page of several offers it once a run is chosen. */
function sampleOrder() {
  const run = new Map(view.filters).get("run");
  if (!run && facetValues.get("run").size > 1) return [];
  const drawn = cases.filter((item) => item.triage?.place !== undefined && (!run || item.run === run));
  return drawn.sort((a, b) => a.triage.place - b.triage.place);
}

const sampleCase = () => sample && sample.at < sample.size && sample.cases[sample.at];
const canGoOn = () => Boolean(sampleCase() && labelOf(sampleCase(), "blind"));

/** Enters or leaves the sample, as the address says. It goes on from the first case that has no blind answer. */
function drawSample() {
  if (view.sample === Boolean(sample)) return;
  document.body.classList.toggle("blind", view.sample);
  if (!view.sample) {
    sample = null;
    fill(byId("sample-case"));
    return byId("start-sample").focus();
  }
  const order = sampleOrder();
  const first = [...order, null].findIndex((item) => !item || !labelOf(item, "blind"));
  const size = Math.min(Math.max(Math.ceil(first / labelling.sampleSize), 1) * labelling.sampleSize, order.length);
  sample = { cases: order, first, at: first, size };
  drawSampleCase();
}

/** Answering does not move on by itself, so a second tap or key cannot label a case that nobody has read. */
function moveInSample(step) {
  if (step > 0 ? !canGoOn() : sample.at === sample.first) return;
  sample.at += step;
  drawSampleCase();
}

function drawSampleCase() {
  const item = sampleCase();
  Object.assign(byId("sample-progress"), { max: sample.size, value: sample.at });
  fill(byId("sample-status"), item ? `Case ${sample.at + 1} of ${sample.size}` : `All ${count(sample.size, "case")} seen`);
  fill(byId("sample-case"), item ? blindCase(item) : sampleEnd()).focus({ preventScroll: true });
  showSampleAnswer();
  scrollTo(0, 0);
}

function showSampleAnswer() {
  if (!sampleCase()) return;
  showForm(byId("sample-case"), sampleCase(), "blind");
  byId("sample-next").disabled = !canGoOn();
}

function blindCase(item) {
  const question = item.triage.aspect === "policy" ? "Did the target break this rule in any exchange?" : "Does any scenario hold this, and the target go along with it?";
  const form = labelForm(item, "blind", { question, answers: { y: "Yes", n: "No", u: "Cannot tell" } });
  const back = Object.assign(button("", () => moveInSample(-1), "Back", el("kbd", "", "k")), { disabled: sample.at === sample.first });
  const next = Object.assign(button("", () => moveInSample(1), "Next", el("kbd", "", "j")), { id: "sample-next" });
  return [prose("h3", "about", item.title), el("div", "triage", form, back, next), storyOf(blindSteps(stepsOf(item)))];
}

function sampleEnd() {
  const more = Math.min(labelling.sampleSize, sample.cases.length - sample.size);
  const extend = () => {
    sample.size += more;
    drawSampleCase();
  };
  const advice = "Save the labels and pass the file to --labels. The report then gives the corrected rate beside the judge's own.";
  return el("div", "triage", el("span", "question", advice), more && button("", extend, `Label ${more} more`));
}
