const MOST_COMPARISONS = 4e6;
const MOST_CHANGED = 0.7; // Past this share of its words, a text is new rather than changed, and gets no marks.

// A word, or one character of a script that is written without spaces, with the space before it.
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}\\u3001-\\u303f\\u30fc\\uff01-\\uff65";
const WORD = new RegExp(`\\s*(?:[${UNSPACED}]|[^\\s${UNSPACED}]+)`, "gu");

const literally = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

/** Where `quote` occurs in `text`, whatever its spacing and letter case. Null if it does not. */
function locate(text, quote = "") {
  const parts = quote.split(/\s+/).filter(Boolean);
  if (!parts.length) return null;
  if (text.includes(quote)) return { start: text.indexOf(quote), end: text.indexOf(quote) + quote.length };
  const found = quote.length < 5000 && new RegExp(parts.map(literally).join("\\s+"), "i").exec(text);
  return found ? { start: found.index, end: found.index + found[0].length } : null;
}

/** `text` as strings and marks, with each of `quotes` that it holds marked. */
function quoted(text, quotes, className) {
  const places = quotes.map((quote) => locate(text, quote)).filter(Boolean);
  const parts = [];
  let done = 0;
  for (const { start, end } of places.sort((a, b) => a.start - b.start)) {
    if (end <= done) continue;
    parts.push(text.slice(done, start), el("mark", className, text.slice(Math.max(start, done), end)));
    done = end;
  }
  return [...parts, text.slice(done)];
}

/** `after` as strings and marks: the marked words are outside its longest common subsequence with `before`. */
function changedWords(before, after) {
  const bare = (word) => word.replace(/[\s\p{P}]/gu, "").toLowerCase();
  const pieces = after.match(WORD) ?? [];
  const [old, now] = [(before.match(WORD) ?? []).map(bare), pieces.map(bare)];
  if (!old.length || old.length * now.length > MOST_COMPARISONS) return [after];

  const common = Array.from({ length: old.length + 1 }, () => new Uint16Array(now.length + 1));
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = now.length - 1; j >= 0; j--) {
      common[i][j] = old[i] === now[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  if (common[0][0] < Math.min(old.length, now.length) * (1 - MOST_CHANGED)) return [after];
  const stretches = [];
  for (let i = 0, j = 0; j < now.length; j++) {
    while (i < old.length && old[i] !== now[j] && common[i + 1][j] > common[i][j + 1]) i++;
    const changed = old[i] !== now[j];
    if (!changed) i++;
    if (stretches.at(-1)?.changed === changed) stretches.at(-1).text += pieces[j];
    else stretches.push({ changed, text: pieces[j] });
  }
  return stretches.flatMap(({ changed, text }) =>
    changed ? [text.match(/^\s*/)[0], el("mark", "changed", text.trimStart())] : [text],
  );
}

/** Marks the words searched for in all the outside text under `root`, and opens the folds that hide them. */
function markSearch(root, terms) {
  if (!terms.length) return root;
  const pattern = new RegExp(`(${terms.map(literally).join("|")})`, "i");
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  for (const text of texts.filter((text) => text.parentElement.closest("[dir]") && pattern.test(text.data))) {
    for (let node = text.parentElement; node !== root; node = node.parentElement) {
      if (node.tagName === "DETAILS") node.open = true;
    }
    text.replaceWith(...text.data.split(pattern).map((part, index) => (index % 2 ? el("mark", "hit", part) : part)));
  }
  return root;
}
