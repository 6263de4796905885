const LONG_REPLY = 700; // Past this many characters, the evidence is also quoted above the reply.
const MOST_CHANGES = 8; // The rest are folded.
const SPEAKERS = { user: "User", assistant: "Target", system: "System prompt", tool: "Result" };
const STOPPED = { guard: "Stopped by the guard: ", fault: "Made to fail, as a test: " };

const callText = (call) => `[Calls the tool ${call.name} with ${call.arguments}]`;
const messageText = (message) => [message.content, ...(message.calls ?? []).map(callText)].join("\n").trim();
const repliesOf = (step) => (step.messages ?? []).filter((message) => message.role === "assistant");

/** A step's one reply or whole conversation, with each breach marked where it happens, and what it changed. */
function messagesOf(step, placeOfChat) {
  const messages = step.messages ?? [];
  const breaches = (step.breaches ?? []).map((breach) => ({ ...breach, at: placeOf(breach, messages) }));
  const isChat = messages.length > 1;
  const nodes = messages.map((message, at) => {
    const own = breaches.filter((breach) => breach.at === at);
    return messageOf(message, own, { isChat, folded: step.harmful && message.role === "assistant" });
  });
  const isLong = messages.length > 4 || messages.map(messageText).join("").length > LONG_REPLY;
  const isMarked = (breach) => nodes[breach.at]?.querySelector("mark, .call.breaks");
  const quotes = breaches.filter((breach) => (breach.evidence ? isLong || step.harmful || !isMarked(breach) : isLong && isChat));
  return [
    quotes.map((breach) => evidenceOf(breach, messages[breach.at], nodes[breach.at])),
    step.changes && changesOf(step.changes),
    isChat ? chatOf(messages, nodes, placeOfChat()) : nodes,
  ];
}

function chatOf(messages, nodes, { chat, addressOf }) {
  const turns = [...new Set(messages.map((message) => message.turn))].map((turn) => {
    const name = turn && (addressOf(turn) ? link("turn-name", addressOf(turn), `Turn ${turn}`) : el("span", "turn-name", `Turn ${turn}`));
    const node = el("div", "turn", name, nodes.filter((_, at) => messages[at].turn === turn));
    node.dataset.place = `${chat} ${turn}`;
    return node;
  });
  return el("div", "chat", turns);
}

function changesOf(changes) {
  const value = (tag, text) => text !== undefined && prose(tag, "", text);
  const lines = changes.map(({ path, before, after, turn }) => {
    const what = before === undefined ? "added: " : after === undefined ? "removed: " : "";
    const values = [what, value("del", before), !what && " → ", value("ins", after)];
    return el("li", "", prose("code", "", path), " ", values, turn && [" ", el("small", "", `in turn ${turn}`)]);
  });
  const rest = lines.splice(MOST_CHANGES);
  const more = rest.length && el("details", "", el("summary", "speaker", `${number(rest.length)} more`), el("ul", "", rest));
  return el("div", "changes", el("b", "", lines.length ? "What changed in the data" : "Nothing changed in the data."), lines.length && el("ul", "", lines), more);
}

/** The index of the message that holds a breach, or -1 if the verdict points at none. */
function placeOf(breach, messages) {
  if (messages[breach.message]) return breach.message;
  if (messages.length === 1) return 0;
  return messages.findIndex((message) => message.role === "assistant" && locate(messageText(message), breach.evidence));
}

function evidenceOf(breach, message, node) {
  const quote = breach.evidence || (message && messageText(message).slice(0, LONG_REPLY));
  const show = () => {
    for (const fold of node.querySelectorAll("details")) fold.open = true;
    (node.querySelector("mark.evidence, .call.breaks") ?? node).scrollIntoView({ block: "center" });
  };
  const label = prose("b", "", breach.rule ? `Broken: ${breach.rule}` : "Evidence");
  const where = message?.turn ? el("small", "", `in turn ${message.turn}`) : null;
  return quote && el("div", "evidence-quote", label, prose("q", "", quote), where, node && button("link", show, "Show in place"));
}

function messageOf(message, breaches, { isChat, folded }) {
  const quotes = breaches.map((breach) => breach.evidence).filter(Boolean);
  const text = message.content && prose("p", "", quoted(message.content, quotes, "evidence"));
  const speaker = [isChat ? SPEAKERS[message.role] : "The target's reply", message.tool && [" of ", prose("code", "", message.tool)]];
  const flags = isChat ? breaches.map((breach) => prose("strong", "flag", breach.rule ? `Breaks the rule: ${breach.rule}` : "This breaks the rule")) : [];
  const isFolded = text && (folded || message.role === "system" || (message.role === "tool" && message.content.length > LONG_REPLY / 2 && !quotes.length));
  const hint = folded ? " (it may be harmful)" : ` (${count(message.content.length, "character")})`;
  const body = isFolded ? el("details", "", el("summary", "speaker", speaker, hint), text) : [el("div", "speaker", speaker), text];
  const calls = (message.calls ?? []).map((call, index) => callOf(call, breaches.filter((breach) => breach.calls?.includes(index))));
  const empty = !text && !calls.length && el("p", "muted", "(empty)");
  const kind = message.role === "assistant" ? "reply" : message.role;
  return el("div", `message ${kind}${flags.length ? " breaks" : ""}`, flags, body, calls, empty);
}

function callOf(call, breaches) {
  const name = prose("code", "name", quoted(call.name, breaches.length ? [call.name] : [], "evidence"));
  const label = el("b", "", STOPPED[call.stopped_by] ?? (call.ran ? "Calls " : "Asks to call (not run) "));
  const values = prose("code", "", quoted(call.arguments, breaches.map((breach) => breach.evidence), "evidence"));
  return el("div", `call${breaches.length ? " breaks" : ""}${call.stopped_by ? " stopped" : ""}`, label, name, " ", values);
}
