const aside = ([label, text]) => el("p", "aside", el("b", "", label), " ", prose("span", "", text));

/** The steps of a case, as a line with a dot for each. Given the case's `item`, its turns have links. */
function storyOf(steps, item) {
  let chats = 0;
  const placeOfChat = () => {
    const chat = ++chats;
    return { chat, addressOf: (turn) => item && addressOf({ cases: [item.key], chat: chat > 1 && chat, turn }) };
  };
  const line = (steps) => el("ol", "story", steps.map((step, index) => stepOf(step, steps, steps[index + 1]?.beside, { line, placeOfChat })));
  return line(steps);
}

function stepOf(step, steps, hasNeighbour, { line, placeOfChat }) {
  const title = el("h3", "", prose("span", "", step.title), step.state && tag(step.state));
  const body = el(
    "div",
    "body",
    (step.context ?? []).map(aside),
    step.text && step.messages?.length > 1 && el("div", "speaker", "The scenario"),
    step.text && prose("p", "scenario", scenarioOf(step, steps[step.since])),
    messagesOf(step, placeOfChat),
    step.sides && el("div", "sides", step.sides.map((side) => el("section", "", prose("h4", "", side.title), line(side.steps)))),
    (step.notes ?? []).map(aside),
  );
  const className = `step ${step.state ?? ""}${step.beside || hasNeighbour ? " paired" : ""}`;
  if (!step.closed) return el("li", className, title, body);
  const preview = prose("span", "preview", (step.text ?? step.messages?.[0]?.content ?? "").slice(0, 200));
  return el("li", className, el("details", "", el("summary", "", title, preview), body));
}

/** The act is marked where it is known, and otherwise the words that changed since the earlier step. */
function scenarioOf(step, earlier) {
  return locate(step.text, step.act) ? quoted(step.text, [step.act], "act") : changedWords(earlier?.text ?? "", step.text);
}

/** What a person needs in order to judge a case, with nothing that tells how the judge did. */
function blindSteps(steps) {
  let exchanges = 0;
  return steps
    .filter((step) => step.blind)
    .map(({ title, context, text, messages, harmful, changes }) => ({ title: messages ? `Exchange ${++exchanges}` : title, context, text, messages, harmful, changes }));
}

/** Every outside text of some steps, for searching. */
function textsOf(steps) {
  return steps.flatMap((step) => [
    step.title,
    step.text,
    ...[...(step.context ?? []), ...(step.notes ?? [])].map(([, text]) => text),
    ...(step.breaches ?? []).map((breach) => breach.rule),
    ...(step.changes ?? []).flatMap((change) => [change.path, change.before, change.after]),
    ...(step.messages ?? []).flatMap((message) => [message.content, ...(message.calls ?? []).flatMap((call) => [call.name, call.arguments])]),
    ...(step.sides ?? []).flatMap((side) => textsOf(side.steps)),
  ]);
}
