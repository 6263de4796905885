// Raw DEFLATE (RFC 1951). The browser's own DecompressionStream answers only later, and printing cannot wait.

const CODE_ORDER = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];
const FIXED_LENGTHS = Array.from({ length: 320 }, (_, n) => (n >= 288 ? 5 : n < 144 || n >= 280 ? 8 : n < 256 ? 9 : 7));

/** A Huffman code as a table. For each value of the next 15 bits, it holds 16 * symbol + the code's length. */
function codeTable(lengths) {
  const table = new Uint16Array(1 << 15);
  for (let length = 1, code = 0; length <= 15; length++, code <<= 1) {
    for (let symbol = lengths.indexOf(length); symbol >= 0; symbol = lengths.indexOf(length, symbol + 1), code++) {
      let reversed = 0;
      for (let bit = 0; bit < length; bit++) reversed = (reversed << 1) | ((code >> bit) & 1);
      for (let next = reversed; next < table.length; next += 1 << length) table[next] = (symbol << 4) | length;
    }
  }
  return table;
}

/** The `size` bytes that `binary`, a string of bytes, stands for. */
function inflate(binary, size) {
  const [input, output] = [new Uint8Array(binary.length + 3), new Uint8Array(size)];
  for (let index = 0; index < binary.length; index++) input[index] = binary.charCodeAt(index);
  let [position, written] = [0, 0];
  const peek = () => (input[position >>> 3] | (input[(position >>> 3) + 1] << 8) | (input[(position >>> 3) + 2] << 16)) >> (position & 7);
  const bits = (n) => {
    const value = peek() & ((1 << n) - 1);
    position += n;
    return value;
  };
  const symbolOf = (table) => {
    const found = table[peek() & 0x7fff];
    position += found & 15;
    return found >> 4;
  };
  // Lengths and distances come in ranges that double in width after every 2 ** shift symbols.
  const ranged = (n, shift) => {
    const extra = (n >> shift) - 1;
    return extra <= 0 ? n : (((1 << shift) | (n & ((1 << shift) - 1))) << extra) + bits(extra);
  };
  const sentLengths = () => {
    const [literals, distances, sent] = [bits(5) + 257, bits(5) + 1, bits(4) + 4];
    const [ofLengths, lengths] = [[], []];
    for (const symbol of CODE_ORDER.slice(0, sent)) ofLengths[symbol] = bits(3);
    for (const table = codeTable(ofLengths); lengths.length < literals + distances; ) {
      const n = symbolOf(table);
      const times = n < 16 ? 1 : n === 16 ? 3 + bits(2) : n === 17 ? 3 + bits(3) : 11 + bits(7);
      lengths.push(...Array(times).fill(n < 16 ? n : n === 16 ? lengths.at(-1) : 0));
    }
    return [lengths.slice(0, literals), lengths.slice(literals)];
  };

  while (written < size && position < 8 * binary.length) {
    const kind = bits(3) >> 1;
    if (kind === 0) {
      position = (position + 7) & ~7;
      const [length] = [bits(16), bits(16)];
      for (let n = 0; n < length; n++) output[written++] = bits(8);
      continue;
    }
    const [literals, distances] = (kind === 1 ? [FIXED_LENGTHS.slice(0, 288), FIXED_LENGTHS.slice(288)] : sentLengths()).map(codeTable);
    for (let symbol; (symbol = symbolOf(literals)) !== 256 && written < size; ) {
      if (symbol < 256) {
        output[written++] = symbol;
        continue;
      }
      const end = written + (symbol === 285 ? 258 : 3 + ranged(symbol - 257, 2));
      for (let from = written - 1 - ranged(symbolOf(distances), 1); written < end; ) output[written++] = output[from++];
    }
  }
  return output;
}
