// In a long report, the steps of most cases arrive compressed (see `_packed` in html.py). They are unpacked in
// the background shortly after the list is drawn, or sooner for a search or for a case that is opened.

const UNPACK_AFTER = 2000; // Milliseconds, which leave the processor to the first paint and the first click.
const packs = [];
for (const item of cases.filter((item) => !item.steps)) {
  if (item.packed) packs.push({ text: item.packed, items: [] });
  item.pack = packs.at(-1);
  item.pack.items.push(item);
}

const unpack = (pack) => (pack.done ??= inflate(pack));

async function inflate({ text, items }) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  const steps = await new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
  items.forEach((item, index) => (item.steps = steps[index]));
}

/** Pauses after each pack, so that the page answers the reader meanwhile. */
async function unpackAll() {
  for (const pack of packs.filter(({ items }) => !items[0].steps)) {
    await new Promise((resolve) => setTimeout(resolve));
    await unpack(pack);
  }
}
