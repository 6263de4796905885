// The page's scripts are joined into one module, in the order that html.py gives.
// The records that they draw (entries, steps and messages) are described in entries.py.

const byId = (id) => document.getElementById(id);

// Terminal escapes, control characters and overrides of the writing direction.
const UNPRINTABLE = /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*\x07|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** The only way in which data reaches the page: a string child becomes a text node, never markup. */
function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children.flat(Infinity).filter(Boolean)) {
    node.append(child instanceof Node ? child : String(child).replace(UNPRINTABLE, ""));
  }
  return node;
}

/** An element of outside text, laid out in the direction of its own script. */
const prose = (...parts) => Object.assign(el(...parts), { dir: "auto" });
const button = (className, onclick, ...label) => Object.assign(el("button", className, label), { type: "button", onclick });
const words = (name) => (name === "over_flagged" ? "over-flagged" : name.replaceAll("_", " "));
const tag = (name) => el("span", `tag ${name}`, words(name));
const number = (n) => n.toLocaleString("en");
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

const { cases = [], labelling = {}, figures = {} } = JSON.parse(byId("data")?.textContent ?? "{}");

byId("theme").addEventListener("click", () => {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
});
