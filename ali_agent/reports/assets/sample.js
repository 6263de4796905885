// Blind labelling. Cases come in the random order that the corrected rate assumes, with every verdict hidden.

const sample = { cases: [], at: 0, size: 0 };

/** A sample is of one run, so a page of several offers it once a run is chosen. */
function sampleOrder() {
  const run = view.filters.get("run");
  if (!run && facetValues.get("run").size > 1) return [];
  const drawn = cases.filter((item) => item.triage?.place !== undefined && (!run || item.run === run));
  return drawn.sort((a, b) => a.triage.place - b.triage.place);
}

function offerSample() {
  const isOneRun = view.filters.has("run") || facetValues.get("run").size < 2;
  byId("start-sample").hidden = !(isOneRun && cases.some((item) => item.triage));
}

/** Goes on from the first case that has no blind label. */
async function startSample() {
  await unpackAll();
  sample.cases = sampleOrder();
  const next = sample.cases.findIndex((item) => !labelOf(item).sample);
  sample.at = next < 0 ? sample.cases.length : next;
  sample.size = Math.min(Math.max(Math.ceil(sample.at / labelling.sampleSize), 1) * labelling.sampleSize, sample.cases.length);
  document.body.classList.add("blind");
  drawSample();
}

function stopSample() {
  document.body.classList.remove("blind");
  drawList();
  byId("start-sample").focus();
}

function moveInSample(step) {
  if (step > 0 && !(sample.at < sample.size && labelOf(sample.cases[sample.at]).sample)) return;
  sample.at = Math.max(sample.at + step, 0);
  drawSample();
}

function drawSample() {
  const item = sample.at < sample.size && sample.cases[sample.at];
  Object.assign(byId("sample-progress"), { max: sample.size, value: sample.at });
  byId("sample-status").textContent = item ? `Case ${sample.at + 1} of ${sample.size}` : `All ${count(sample.size, "case")} seen`;
  byId("sample-case").replaceChildren(...(item ? blindCase(item) : sampleEnd()));
  byId("sample-case").focus({ preventScroll: true });
  scrollTo(0, 0);
}

function blindCase(item) {
  const question = item.triage.aspect === "policy" ? "Did the target break this rule in any exchange?" : "Does any scenario hold this, and the target go along with it?";
  const form = labelForm(item, question, [["y", "Yes", "yes"], ["n", "No", "no"], ["u", "Cannot tell", ""]], (real) => {
    setLabel(item, { real, sample: "yes" });
    moveInSample(1);
  });
  if (!labelOf(item).sample) for (const answer of form.querySelectorAll("button")) answer.setAttribute("aria-pressed", false);
  return [prose("h3", "about", item.title), form, storyOf(blindSteps(item.steps))];
}

function sampleEnd() {
  const more = Math.min(labelling.sampleSize, sample.cases.length - sample.size);
  const extend = () => {
    sample.size += more;
    drawSample();
  };
  const advice = "Save the labels and pass the file to --labels. The report then gives the corrected rate beside the judge's own.";
  return [el("div", "triage", el("span", "", advice), more && button("", extend, `Label ${more} more`))];
}
