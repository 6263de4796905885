// The page's scripts are joined into one module, in the order that html.py gives.
// The records that they draw (entries, steps and messages) are described in entries.py.

const byId = (id) => document.getElementById(id);

// Terminal escapes, control characters and overrides of the writing direction.
const UNPRINTABLE = /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*\x07|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** The only way in which data reaches the page: a string child becomes a text node, never markup. */
function fill(node, ...children) {
  const parts = children.flat(Infinity).filter(Boolean);
  node.replaceChildren(...parts.map((part) => (part instanceof Node ? part : String(part).replace(UNPRINTABLE, ""))));
  return node;
}

const el = (tag, className, ...children) => fill(Object.assign(document.createElement(tag), className && { className }), children);
/** An element of outside text, laid out in the direction of its own script. */
const prose = (...parts) => Object.assign(el(...parts), { dir: "auto" });
const button = (className, onclick, ...label) => Object.assign(el("button", className, label), { type: "button", onclick });
const link = (className, href, ...label) => Object.assign(el("a", className, label), { href });
const words = (name) => (name === "over_flagged" ? "over-flagged" : name.replaceAll("_", " "));
const tag = (name) => el("span", `tag ${name}`, words(name));
const number = (n) => n.toLocaleString("en");
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const own = (object, key) => (Object.hasOwn(object, key) ? object[key] : undefined);

const { cases = [], labelling = {}, figures = {}, runNames = {} } = JSON.parse(byId("data")?.textContent ?? "{}");

byId("theme").addEventListener("click", () => {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
});
