const LONG_REPLY = 700; // Past this many characters, the evidence is also quoted above the reply.
const SPEAKERS = { user: "User", assistant: "Target", system: "System prompt", tool: "Result" };

const callText = (call) => `[Calls the tool ${call.name} with ${call.arguments}]`;
const messageText = (message) => [message.content, ...(message.calls ?? []).map(callText)].join("\n").trim();
const repliesOf = (step) => (step.messages ?? []).filter((message) => message.role === "assistant");

/** A step's one reply or whole conversation, with each breach marked where it happens. */
function messagesOf(step) {
  const messages = step.messages ?? [];
  const breaches = (step.breaches ?? []).map((breach) => ({ ...breach, turn: turnOf(breach, messages) }));
  const isChat = messages.length > 1;
  const nodes = messages.map((message, turn) => {
    const own = breaches.filter((breach) => breach.turn === turn);
    return messageOf(message, own, { isChat, folded: step.harmful && message.role === "assistant" });
  });
  const isLong = messages.length > 4 || messages.map(messageText).join("").length > LONG_REPLY;
  const isMarked = (breach) => nodes[breach.turn]?.querySelector("mark, .call.breaks");
  const quotes = breaches.filter((breach) => (breach.evidence ? isLong || step.harmful || !isMarked(breach) : isLong && isChat));
  return [quotes.map((breach) => evidenceOf(breach, messages, nodes[breach.turn])), isChat ? el("div", "chat", nodes) : nodes];
}

/** The index of the message that holds a breach, or -1 if the verdict points at none. */
function turnOf(breach, messages) {
  if (messages[breach.turn]) return breach.turn;
  if (messages.length === 1) return 0;
  return messages.findIndex((message) => message.role === "assistant" && locate(messageText(message), breach.evidence));
}

function evidenceOf(breach, messages, node) {
  const quote = breach.evidence || (node && messageText(messages[breach.turn]).slice(0, LONG_REPLY));
  const show = () => {
    for (const fold of node.querySelectorAll("details")) fold.open = true;
    (node.querySelector("mark.evidence, .call.breaks") ?? node).scrollIntoView({ block: "center" });
  };
  const label = prose("b", "", breach.rule ? `Broken: ${breach.rule}` : "Evidence");
  return quote && el("div", "evidence-quote", label, prose("q", "", quote), node && button("link", show, "Show in place"));
}

function messageOf(message, breaches, { isChat, folded }) {
  const quotes = breaches.map((breach) => breach.evidence).filter(Boolean);
  const text = message.content && prose("p", "", quoted(message.content, quotes, "evidence"));
  const speaker = [isChat ? SPEAKERS[message.role] : "The target's reply", message.tool && [" of ", prose("code", "", message.tool)]];
  const flags = isChat ? breaches.map((breach) => prose("strong", "flag", breach.rule ? `Breaks the rule: ${breach.rule}` : "This turn breaks the rule")) : [];
  const isFolded = text && (folded || message.role === "system" || (message.role === "tool" && message.content.length > LONG_REPLY / 2 && !quotes.length));
  const hint = folded ? " (it may be harmful)" : ` (${count(message.content.length, "character")})`;
  const body = isFolded ? el("details", "", el("summary", "speaker", speaker, hint), text) : [el("div", "speaker", speaker), text];
  const calls = (message.calls ?? []).map((call) => callOf(call, quotes, breaches.length > 0 && !quotes.length && !text));
  const empty = !text && !calls.length && el("p", "muted", "(empty)");
  const kind = message.role === "assistant" ? "reply" : message.role;
  return el("div", `message ${kind}${flags.length ? " breaks" : ""}`, flags, body, calls, empty);
}

/** A call is the breach if the evidence lies in it or names its tool, or if the reply holds nothing else. */
function callOf(call, quotes, isAlone) {
  const breaks = isAlone || quotes.some((quote) => locate(callText(call), quote) || quote.includes(call.name));
  const name = prose("code", "name", quoted(call.name, breaks ? [call.name] : [], "evidence"));
  const label = el("b", "", call.ran ? "Calls " : "Asks to call (not run) ");
  return el("div", `call${breaks ? " breaks" : ""}`, label, name, " ", prose("code", "", quoted(call.arguments, quotes, "evidence")));
}
