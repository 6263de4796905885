const MOST_COMPARISONS = 4e6;

/** `after` as text and marks: the marked words are outside its longest common subsequence with `before`. */
function changedWords(before, after) {
  // Scripts that are written without spaces are compared a character at a time.
  const split = (text) => text.match(/\s*(?:[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|\S+)/gu) ?? [];
  const bare = (word) => word.replace(/[\s\p{P}]/gu, "").toLowerCase();
  const pieces = split(after);
  const [old, now] = [split(before).map(bare), pieces.map(bare)];
  if (!old.length || old.length * now.length > MOST_COMPARISONS) return [after];

  const common = Array.from({ length: old.length + 1 }, () => new Uint16Array(now.length + 1));
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = now.length - 1; j >= 0; j--) {
      common[i][j] = old[i] === now[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const stretches = [];
  for (let i = 0, j = 0; j < now.length; j++) {
    while (i < old.length && old[i] !== now[j] && common[i + 1][j] > common[i][j + 1]) i++;
    const changed = old[i] !== now[j];
    if (!changed) i++;
    if (stretches.at(-1)?.changed === changed) stretches.at(-1).text += pieces[j];
    else stretches.push({ changed, text: pieces[j] });
  }
  return stretches.flatMap(({ changed, text }) =>
    changed ? [text.match(/^\s*/)[0], el("mark", "", text.trimStart())] : [text],
  );
}
