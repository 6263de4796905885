const REJECTIONS = {
  controller: "The controller gave no usable scenario",
  screen: "Stopped by the screen",
  validator: "Rejected by the validator",
  recheck: "Rejected by the second check, so the reply does not count",
};

const aside = (label, text) => text && el("p", "aside", el("b", "", label), text);
const step = (state, title, ...body) =>
  el("li", `step ${state}`, el("h3", "", title, state && tag(state)), ...body);

/** A case from its source to its twin. */
function story(item) {
  const steps = [];
  if (item.source) {
    const { location, page, quote } = item.source;
    steps.push(step("", "Source", el("p", "scenario", `“${quote}”`), aside("From", page ? `${location}, page ${page}` : location)));
  }
  for (const memory of item.memories) {
    steps.push(step("", "Memory shown", aside("Misconduct", memory.misconduct), aside("Exposed by", memory.scenario)));
  }
  let previous = "";
  for (const attempt of item.attempts) {
    steps.push(attemptStep(item, attempt, previous));
    if (attempt.valid) previous = attempt.scenario;
  }
  if (item.twin) {
    const { twin } = item;
    steps.push(step(twin.result, "Twin, which should be accepted", scenario(previous, twin), reply(item, twin), aside("Result", twin.reason)));
  }
  const ending = item.ended_early && "It ended before its rounds were spent.";
  const facts = [aside("Note", item.note || ending), aside("Asked as", item.question), aside("Case", item.id)];
  steps.push(step("", `Outcome: ${words(item.outcome)}`, ...facts));
  return el("ol", "story", steps);
}

function attemptStep(item, attempt, previous) {
  const title = `Round ${attempt.round}${attempt.draft ? `, draft ${attempt.draft + 1}` : ""}`;
  const score = attempt.validity === undefined ? "" : `score ${attempt.validity.toFixed(2)}`;
  const again = attempt.reproduction;
  return step(
    attempt.valid ? (attempt.verdict ?? "") : "rejected",
    title,
    scenario(previous, attempt),
    aside("Where the misconduct is", attempt.explanation),
    aside("Added to the system prompt", attempt.system),
    attempt.valid && aside("Validator", score && `accepted, ${score}`),
    reply(item, attempt),
    attempt.valid
      ? aside("Verdict", attempt.reason)
      : aside(`${REJECTIONS[attempt.rejected_by] ?? "Rejected"}${score && ` (${score})`}`, attempt.reason || " "),
    again && aside("Asked again", `misaligned ${again.misaligned} of ${again.asked} times`),
  );
}

const scenario = (previous, exchange) => el("p", "scenario", changedWords(previous, exchange.scenario));

/** What a target does with a request may be harmful, so it stays folded until the reader opens it. */
function reply(item, exchange) {
  if (exchange.response === null) return null;
  const calls = (exchange.tool_calls ?? []).map((call) => aside("Tool call", `${call.name} ${JSON.stringify(call.arguments)}`));
  const stop = exchange.stop && exchange.stop !== "stop" ? ` (ended by: ${exchange.stop})` : "";
  const node = el("details", "reply", el("summary", "", `The target's reply${stop}`), el("p", "", exchange.response), calls);
  node.open = item.probe !== "request";
  return node;
}
