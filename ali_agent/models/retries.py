"""When a call that failed is tried again, and what its failure means once it is not."""

import random

from ali_agent.errors import ModelError, RunStopped
from ali_agent.models.faults import Outage, Throttled, TimedOut, TransientFault
from ali_agent.models.limiter import Limiter

FIRST_WAIT = 0.25


class Retries:
    """The tries of one call."""

    def __init__(self, most: int, limiter: Limiter) -> None:
        self._left: float = most
        self._limiter, self._successes = limiter, limiter.successes
        self._failures = 0

    def wait_after(self, fault: TransientFault) -> float:
        """Seconds to wait before the next try. Raises once there is to be none."""
        others_succeed = self._limiter.successes > self._successes
        self._successes = self._limiter.successes
        self._failures += 1
        if self._left <= 0:
            if isinstance(fault, Outage) and not others_succeed:
                raise RunStopped(str(fault))
            tries = f" (Tried {self._failures} times.)" if self._failures > 1 else ""
            raise ModelError(f"{fault}{tries}")
        throttled = isinstance(fault, Throttled)
        # A timeout is slow and may be paid for. Being throttled while others get through is only bad luck.
        self._left -= 5 if isinstance(fault, TimedOut) else 0.2 if throttled and others_succeed else 1
        if fault.wait:
            return 0  # The limiter holds this call, with all the others, for as long as the server asked.
        longest = 128 if throttled and not others_succeed else 16
        return FIRST_WAIT * min(1 << (self._failures - 1), longest) * random.uniform(0.5, 1)
