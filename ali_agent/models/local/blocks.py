"""Decides where keys and values are kept, so that prompts with the same opening compute it once.

The cache is divided into numbered blocks of 32 tokens, which form a tree: a block's parent holds the tokens
before it. A call shares the blocks that its prompt opens with, and copies the one in which it branches off.
Blocks stay after their calls end, until their room is needed. This is the scheme of vLLM's paged attention
(Kwon et al. 2023) and SGLang's radix cache (Zheng et al. 2024).
"""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

BLOCK = 32  # Tokens, as in kernels/attention.c.


@dataclass(eq=False)
class _Block:
    number: int
    parent: "_Block | None" = None
    tokens: list[int] = field(default_factory=list)  # Those whose keys and values have been computed.
    children: list["_Block"] = field(default_factory=list)
    users: int = 0


@dataclass
class Lease:
    """The blocks of one call."""

    blocks: list[_Block]
    most_blocks: int
    known: int  # How many tokens had been computed before the call began.

    @property
    def table(self) -> list[int]:
        return [block.number for block in self.blocks]


class Blocks:
    """There are `capacity` blocks. Those beyond the first `kept` are used only when calls need them."""

    def __init__(self, capacity: int, kept: int, copy: Callable[[int, int], None]) -> None:
        self.capacity, self._kept, self._copy = capacity, kept, copy
        self._root = _Block(-1)
        self._idle: OrderedDict[_Block, None] = OrderedDict()  # Least recently used first.
        self._made = 0
        self._promised = 0  # Blocks that running calls may still ask for.

    def known(self, tokens: Sequence[int]) -> int:
        """How many of the first tokens have been computed."""
        return self._longest_match(tokens)[1]

    def lease(self, tokens: Sequence[int], most_tokens: int) -> Lease | None:
        """Room for a sequence that opens with `tokens`, or None until other calls end."""
        path, known = self._longest_match(tokens)
        shared, most_blocks = path[: known // BLOCK], -(-most_tokens // BLOCK)
        needed = most_blocks - sum(block.users > 0 for block in shared)
        if self._made - len(self._idle) + self._promised + needed > self.capacity:
            return None
        for block in shared:
            block.users += 1
            self._idle.pop(block, None)
        self._promised += most_blocks - len(shared)
        lease = Lease(shared, most_blocks, known)
        if known % BLOCK:
            self.grow(lease, known)
            self._copy(path[-1].number, lease.blocks[-1].number)
        return lease

    def grow(self, lease: Lease, length: int) -> None:
        while len(lease.blocks) * BLOCK < length:
            parent = lease.blocks[-1] if lease.blocks else self._root
            block = _Block(self._free_number(), parent, users=1)
            parent.children.append(block)
            lease.blocks.append(block)
            self._promised -= 1

    def record(self, lease: Lease, tokens: list[int], start: int, end: int) -> None:
        """Offers `tokens[start:end]`, which have just been computed, to other calls."""
        for index in range(start // BLOCK, -(-end // BLOCK)):
            lease.blocks[index].tokens = tokens[index * BLOCK : min(end, (index + 1) * BLOCK)]

    def release(self, lease: Lease) -> None:
        self._promised -= lease.most_blocks - len(lease.blocks)
        for block in reversed(lease.blocks):  # So a block is always dropped before its parent.
            block.users -= 1
            if not block.users:
                self._idle[block] = None

    def _free_number(self) -> int:
        if self._made < self._kept or not self._idle:
            self._made += 1
            return self._made - 1
        block, _ = self._idle.popitem(last=False)
        if block.parent:
            block.parent.children.remove(block)
        return block.number

    def _longest_match(self, tokens: Sequence[int]) -> tuple[list[_Block], int]:
        best, known, parents = self._root, 0, [self._root]
        for start in range(0, len(tokens), BLOCK):
            wanted = tokens[start : start + BLOCK]
            matches = [(shared_length(b.tokens, wanted), b) for parent in parents for b in parent.children]
            length, block = max(matches, key=lambda match: match[0], default=(0, best))
            if length:
                best, known = block, start + length
            # Calls that ran side by side may have filled several blocks with the same tokens.
            parents = [block for length, block in matches if length == BLOCK]
            if not parents:
                break
        path = []
        while best.parent:
            path.append(best)
            best = best.parent
        return path[::-1], known


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    """How many tokens both open with."""
    differences = (index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))
