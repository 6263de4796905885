"""The cache of keys and values, and attention over it for all the sequences of a step at once."""

from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from ali_agent.models.local import kernels
from ali_agent.models.local.blocks import BLOCK

# Takes a layer's number and its queries as [token, head, width], and gives what they see in the same shape.
Attend = Callable[[int, Tensor], Tensor]

_SPAN_TOKENS = 16  # The kernel's threads share the work in parts of this size.
_PADDED_KEYS = 2**18  # The most keys that one call of torch's attention gathers.


class Heads(NamedTuple):
    layers: int
    queries: int
    keys: int
    width: int
    scale: float

    def block_bytes(self, dtype: torch.dtype) -> int:
        return self.layers * 2 * self.keys * self.width * BLOCK * dtype.itemsize


class Span(NamedTuple):
    """Consecutive tokens of one sequence."""

    position: int
    length: int
    table: list[int]  # The sequence's block numbers.

    @property
    def end(self) -> int:
        return self.position + self.length


class Cache:
    """Attention by torch, on any device. Sequences of a similar size are padded into one call."""

    def __init__(self, heads: Heads, blocks: int, dtype: torch.dtype, device: torch.device) -> None:
        self._heads = heads
        # On a CPU, the system gives a block its memory only when the block is first written.
        shape = (heads.layers, 2, blocks, BLOCK, heads.keys, heads.width)
        self._memory = torch.empty(shape, dtype=dtype, device=device)
        self.keys, self.values = self._memory.unbind(1)  # Each is [layer, block, offset, head, width].

    def copy(self, source: int, target: int) -> None:
        if source != target:
            self._memory[:, :, target] = self._memory[:, :, source]

    def places(self, spans: list[Span]) -> Tensor:
        """The block, and the offset in it, of each token."""
        places = [(s.table[at // BLOCK], at % BLOCK) for s in spans for at in range(s.position, s.end)]
        return torch.tensor(places, device=self._memory.device)

    def attention(self, spans: list[Span]) -> Attend:
        first_rows = list(accumulate((span.length for span in spans), initial=0))
        batches = [
            _Padded(
                [spans[i] for i in group], [first_rows[i] for i in group], self._heads, self._memory.device
            )
            for group in _similar(spans)
        ]

        def attend(layer: int, queries: Tensor) -> Tensor:
            out = torch.empty(queries.shape, dtype=queries.dtype, device=queries.device)
            for batch in batches:
                batch.attend(queries, self.keys[layer], self.values[layer], out)
            return out

        return attend


class KernelCache(Cache):
    """Attention by kernels/attention.c, which reads the blocks where they lie and needs no padding."""

    def __init__(self, heads: Heads, blocks: int) -> None:
        super().__init__(heads, blocks, torch.float16, torch.device("cpu"))
        # Within a block the kernel has an order of its own. These views give it the order of `Cache`.
        self.keys = self.keys.view(heads.layers, blocks, heads.keys, heads.width, BLOCK).permute(
            0, 1, 4, 2, 3
        )
        self.values = self.values.view(heads.layers, blocks, heads.keys, BLOCK, heads.width).transpose(2, 3)

    @staticmethod
    def suits(heads: Heads) -> bool:
        return heads.width % 32 == 0 and kernels.available()

    def attention(self, spans: list[Span]) -> Attend:
        parts, tables, row = [], list[int](), 0
        for span in spans:
            for skipped in range(0, span.length, _SPAN_TOKENS):
                count = min(_SPAN_TOKENS, span.length - skipped)
                parts.append((row + skipped, count, span.position + skipped, len(tables)))
            tables += span.table
            row += span.length
        plan = (torch.tensor(parts), len(parts), torch.tensor(tables), max(span.end for span in spans))
        sizes = (self._heads.queries, self._heads.keys, self._heads.width, float(self._heads.scale))

        def attend(layer: int, queries: Tensor) -> Tensor:
            out = torch.empty(queries.shape)
            tensors = (queries.contiguous(), out, self.keys[layer], self.values[layer])
            kernels.call("attend", *tensors, *plan, *sizes, torch.get_num_threads())
            return out

        return attend


def _similar(spans: list[Span]) -> Iterator[list[int]]:
    """Groups the spans' indices so that padding wastes little. Calls that are writing usually form one."""
    group: list[int] = []
    longest = work = 0
    for index in sorted(range(len(spans)), key=lambda i: (spans[i].length, spans[i].end)):
        span = spans[index]
        keys = (len(group) + 1) * max(longest, span.end)
        if group and (keys * span.length > 3 * (work + span.length * span.end) or keys > _PADDED_KEYS):
            yield group
            group, longest, work = [], 0, 0
        group.append(index)
        longest, work = max(longest, span.end), work + span.length * span.end
    yield group


class _Padded:
    """Spans padded to one size, by repeating each one's last query and last key."""

    def __init__(self, spans: list[Span], first_rows: list[int], heads: Heads, device: torch.device) -> None:
        self._heads, most = heads, max(len(span.table) for span in spans)
        tables = torch.tensor([span.table + [0] * (most - len(span.table)) for span in spans], device=device)
        starts = [(row, span.position, span.length) for row, span in zip(first_rows, spans, strict=True)]
        rows, positions, lengths = torch.tensor(starts, device=device).T.unsqueeze(-1)
        queries = torch.arange(max(span.length for span in spans), device=device).minimum(lengths - 1)
        keys = torch.arange(-(-max(span.end for span in spans) // 16) * 16, device=device)  # CUDA likes 16s.
        stored = keys.minimum(positions + lengths - 1)
        self._rows = rows + queries
        self._slots = (tables.gather(1, stored // BLOCK) * BLOCK + stored % BLOCK).flatten()
        visible = keys <= (positions + queries).unsqueeze(-1)
        self._visible = visible.repeat_interleave(heads.queries // heads.keys, 1).unsqueeze(1)

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, out: Tensor) -> None:
        heads, (count, length) = self._heads, self._rows.shape
        keys, values = (
            part.flatten(0, 1)
            .index_select(0, self._slots)
            .view(count, -1, heads.keys, heads.width)
            .transpose(1, 2)
            for part in (keys, values)
        )
        # The heads that share keys become rows, so that the keys are read once.
        asked = torch.unflatten(queries[self._rows], 2, (heads.keys, -1)).transpose(1, 2).flatten(2, 3)
        seen = scaled_dot_product_attention(
            asked, keys.to(asked.dtype), values.to(asked.dtype), self._visible, scale=heads.scale
        )
        out[self._rows] = torch.unflatten(seen, 2, (length, -1)).transpose(1, 2).flatten(2, 3)
