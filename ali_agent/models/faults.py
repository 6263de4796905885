"""What each failure of a service means for a call, a case or the run. `--ROLE-` becomes the role's flag."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from ali_agent.errors import AliAgentError, InputError, ModelError, PromptTooLong, RunStopped
from ali_agent.models.credentials import redact
from ali_agent.models.types import Reply
from ali_agent.text import shorten

_LONGEST_WAIT = 600

_FILTER = re.compile(
    r"content[_ ](filter|policy|management|moderation|exists risk)|ResponsibleAIPolicy|usage polic"
    r"|was flagged|data_inspection_failed|prohibited_content|guardrail",
    re.I,
)
_TOO_LONG = re.compile(
    r"context[_ ](length|window|size)|(prompt|input) is too long|maximum model length", re.I
)
_NO_MONEY = re.compile(
    r"insufficient[_ ](quota|credit|balance|funds)|billing_hard_limit|credit balance", re.I
)
_NO_MODEL = re.compile(
    r"model_not_found|not a valid model|(invalid|unknown) model|model\b.{0,200}(not found|does not exist)",
    re.I,
)


class TransientFault(Exception):
    """Another try may succeed. `wait` is what the server asked for, and `spent` what it charged for."""

    def __init__(self, message: str, wait: float | None = None, spent: Reply | None = None) -> None:
        super().__init__(message)
        self.wait, self.spent = wait, spent


class TimedOut(TransientFault):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"No reply came within {seconds:g} s. Raise --timeout if the model is just slow.")


class Outage(TransientFault):
    """If it lasts, and no other call gets through meanwhile, the run stops."""


class Unreachable(Outage):
    pass


class Throttled(Outage):
    pass


class Blocked(Exception):
    """A content filter turned the prompt down."""


class Rejected(ModelError):
    """The server will not take this request as it stands."""


class Forbidden(Rejected):
    """Either the key may not use the model, or a firewall dislikes this one prompt."""


class ParameterRejected(Exception):
    """A rejected parameter has been dropped or renamed, so the call can be made again at once."""


def from_response(status: int, body: Any, headers: Mapping[str, str]) -> Exception:
    """The fault that an HTTP error stands for. `body` is decoded JSON or text."""
    text = _explanation(body)[:4000]
    said = f"HTTP {status}: {excerpt(text)}".rstrip(" :.")
    wait = _retry_after(headers)
    # Some services call a limit by the minute a quota too; they then say when to come back.
    spent = "quota" in text.lower() and wait is None and not re.search("retry|try again", text, re.I)
    if status == 402 or _NO_MONEY.search(text) or (spent and status in (403, 429)):
        return RunStopped(f"The quota or credit is spent ({said}). Add to it, or use another key.")
    if status == 401:
        return RunStopped(f"The key was refused ({said}). Check it, or name another with --ROLE-key-env.")
    if wait is not None and wait > _LONGEST_WAIT:
        return RunStopped(f"The server asks for a wait of {wait / 60:.0f} minutes ({said}).")
    if status == 429:
        return Throttled(f"{said}. Lower --concurrency, or set --requests-per-minute.", wait)
    if status >= 500 or status in (408, 409, 425):
        return TransientFault(f"{said}.", wait)
    if _FILTER.search(text):
        return Blocked(said)
    if status == 413 or _TOO_LONG.search(text):
        return PromptTooLong(f"The prompt does not fit the model ({said}).")
    if status < 400:
        return InputError(f"The address redirects to {excerpt(headers.get('location', '?'))}. Use that one.")
    if status in (404, 405) or _NO_MODEL.search(text):
        return InputError(
            f"No such model or address ({said}). Check the name, and --ROLE-url, which often ends in /v1."
        )
    return (Forbidden if status == 403 else Rejected)(f"The request was refused ({said}).")


def from_exception(error: BaseException) -> Exception:
    """The fault behind an exception from a provider's package or a user's code."""
    if isinstance(error, AliAgentError):
        return error
    response = getattr(error, "response", None)
    status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
    if isinstance(status, int) and status >= 400:
        return from_response(status, str(error), getattr(response, "headers", None) or {})
    said = f"It raised {type(error).__name__}: {excerpt(str(error))}"
    # Each HTTP library has errors of its own for a lost connection, and names them alike.
    lost = any(re.search("Timeout|Connect(ion)?Error", kind.__name__) for kind in type(error).__mro__)
    return TransientFault(said) if lost or getattr(error, "is_retryable", False) else ModelError(said)


def excerpt(text: str) -> str:
    """A short line of what a server said. Keys go first, or the cut could leave half of one."""
    return shorten(redact(text), 300)


def _explanation(body: Any) -> str:
    """The fields of an error that explain it, without those that echo the request."""
    if isinstance(body, Mapping):
        names = ("error", "detail", "message", "msg", "loc", "param", "code", "type", "innererror")
        return " ".join(dict.fromkeys(_explanation(body[name]) for name in names if body.get(name)))
    return " ".join(map(_explanation, body)) if isinstance(body, list) else str(body)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
