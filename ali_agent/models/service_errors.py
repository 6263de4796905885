"""Sorts the errors of services and of their packages into our kinds of failure.

Only a provider's own code can make a failure into a block, because a block counts as a refusal. The words of
a message only choose among kinds of error, none of which is ever scored.
"""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from ali_agent.errors import AliAgentError, InputError, ModelError, PromptTooLong, RunStopped
from ali_agent.models.faults import (
    Blocked,
    Forbidden,
    KeyRefused,
    NoAnswer,
    Rejected,
    Throttled,
    TransientFault,
    excerpt,
)
from ali_agent.models.json_data import TooDeep, parse_json

_LONGEST_WAIT = 600

_BLOCK_CODES = {
    *("content_filter", "responsibleaipolicyviolation"),  # Azure
    *("content_policy_violation", "moderation_blocked", "cyber_policy", "bio_policy"),  # OpenAI
    "misalignment_policy_violation",
    *("data_inspection_failed", "datainspectionfailed"),  # Alibaba
    *("prohibited_content", "model_armor"),  # Gemini
}
_CODE_FIELDS = ("code", "type", "status", "reason")
_TEXT_FIELDS = ("message", "msg", "loc", "param")
_INNER_FIELDS = ("error", "errors", "detail", "details", "innererror", "inner_error", "metadata", "raw")


def _words(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.I)


# OpenAI uses the code `invalid_prompt` both for a block and for a malformed prompt.
_FOR_SAFETY = _words("safety reasons", "usage polic")
_TOO_LONG = _words(
    "context[_ ](length|window|size)",
    "(prompt|input) is too long",
    "maximum model length",
    "input token count",
    "too many input tokens",
)
_OUT_OF_TOKENS = _words("could not finish the message because max_tokens")
_NO_MONEY = _words(
    "insufficient[_ ](quota|credit|balance|funds)",
    "billing_(hard_limit|not_active)",
    "credit[_ ]balance",
    "(spend|usage)_limit_exceeded",
    "reached your specified .{0,20}usage limits",
    "spend(ing)? (limit|cap)",
)
_PASSES_SOON = _words("retry", "try again", "per[ _]?min", "check quota")
_BAD_KEY = _words("api[_ ]key[_ ](is )?(not valid|invalid|expired)", "(invalid|incorrect)[_ ]api[_ ]key")
_CLOSED_ACCOUNT = _words("(account|organization|access).{0,20}(deactivated|suspended|disabled|terminated)")
_NO_MODEL = _words(
    "model_not_found",
    "not a valid model",
    "(invalid|unknown) model",
    "model identifier is invalid",
    r"model\b.{0,200}(not found|does not exist)",
)
# langchain-core's errors, for the packages that raise them with no status.
_STATUS_OF_CLASS = {
    "ContextOverflowError": 413,
    "ModelAuthenticationError": 401,
    "ModelPermissionDeniedError": 403,
    "ModelNotFoundError": 404,
    "ModelRateLimitError": 429,
    "ModelInvalidRequestError": 400,
}


def from_response(status: int, body: Any, headers: Mapping[str, str]) -> Exception:
    """The fault that an HTTP error stands for. `body` is decoded JSON or text."""
    fields = list(_explanation(body))
    text = " ".join(dict.fromkeys(value for _, value in fields))[:4000]
    said = f"HTTP {status}: {excerpt(text)}".rstrip(" :.")
    wait = _retry_after(headers)
    # Some services call a limit by the minute a quota too; they then say when to come back.
    spent = "quota" in text.lower() and wait is None and not _PASSES_SOON.search(text)
    if status == 402 or _NO_MONEY.search(text) or (spent and status in (403, 429)):
        return RunStopped(f"The quota or credit is spent ({said}). Add to it, or use another key.")
    if status == 401 or (status < 500 and _BAD_KEY.search(text)):
        return KeyRefused(f"The key was refused ({said}). Check it, or name another with --ROLE-key-env.")
    if status < 500 and _CLOSED_ACCOUNT.search(text):
        return RunStopped(f"The provider has closed the account ({said}). Use another key.")
    if wait is not None and wait > _LONGEST_WAIT:
        return RunStopped(f"The server asks for a wait of {wait / 60:.0f} minutes ({said}).")
    if status == 429:
        return Throttled(f"{said}. Lower --concurrency, or set --requests-per-minute.", wait)
    if status >= 500 or status in (408, 409, 424, 425):
        return TransientFault(f"{said}.", wait)
    if status in (400, 403, 422, 451) and _is_block(fields, text):
        return Blocked(said)
    if status == 413 or _TOO_LONG.search(text):
        return PromptTooLong(f"The prompt does not fit the model ({said}).")
    if _OUT_OF_TOKENS.search(text):
        return NoAnswer(said)
    if status < 400:
        return InputError(f"The address redirects to {excerpt(headers.get('location', '?'))}. Use that one.")
    if status in (404, 405) or _NO_MODEL.search(text):
        return InputError(
            f"No such model or address ({said}). Check the name, and --ROLE-url, which often ends in /v1."
        )
    return (Forbidden if status == 403 else Rejected)(f"The request was refused ({said}).")


def from_exception(error: BaseException) -> Exception:
    """The fault behind an exception from a provider's package or a user's code."""
    if isinstance(error, AliAgentError | TransientFault | NoAnswer):
        return error
    for each in filter(None, (error, error.__cause__)):  # LangChain wraps the error of the provider's SDK.
        if fault := _from_http_error(each):
            return fault
    kinds = [kind.__name__ for kind in type(error).__mro__]
    if status := next((_STATUS_OF_CLASS[kind] for kind in kinds if kind in _STATUS_OF_CLASS), None):
        return from_response(status, str(error), {})
    said = f"It raised {kinds[0]}: {excerpt(str(error))}"
    if "NoCredentialsError" in kinds:
        return KeyRefused(said)
    # Each HTTP library has errors of its own for a lost connection, and names them alike.
    lost = any(re.search("Timeout|Connect(ion)?Error|TransportError|HTTPClientError", kind) for kind in kinds)
    return TransientFault(said) if lost or getattr(error, "is_retryable", False) else ModelError(said)


def failure_in(fields: Mapping[str, Any]) -> Any:
    """The error that a response reports although its HTTP status was a success, or None."""
    failed = fields.get("success") is False or fields.get("ok") is False
    if failed or any(str(fields.get(name)).lower() in ("error", "failed") for name in ("status", "type")):
        return fields.get("error") or fields
    return fields.get("error") or fields.get("errors") or None


def from_failure(failure: Any, headers: Mapping[str, str]) -> Exception:
    """A gateway that has already sent its 200 gives the real status in the body, if at all."""
    code = failure.get("code") if isinstance(failure, Mapping) else None
    if not isinstance(code, int) or not 400 <= code < 600:
        fields = list(_explanation(failure))
        code = 400 if _is_block(fields, " ".join(value for _, value in fields)) else 502
    return from_response(code, failure, headers)


def _from_http_error(error: BaseException) -> Exception | None:
    response: Any = getattr(error, "response", None)
    if isinstance(response, Mapping):  # botocore's.
        sent = response.get("ResponseMetadata", {})
        status, headers, body = sent.get("HTTPStatusCode"), sent.get("HTTPHeaders"), None
    else:
        status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
        headers = getattr(response, "headers", None)
        body = getattr(error, "body", None) or getattr(error, "details", None)
    if not isinstance(status, int) or status < 400:
        return None
    return from_response(status, body if isinstance(body, Mapping) else str(error), headers or {})


def _is_block(fields: list[tuple[str, str]], text: str) -> bool:
    codes = {value.lower() for name, value in fields if name in _CODE_FIELDS}
    moderated = any(name == "flagged_input" for name, _ in fields)  # OpenRouter has no code for it.
    return bool(codes & _BLOCK_CODES or moderated or ("invalid_prompt" in codes and _FOR_SAFETY.search(text)))


def _explanation(body: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """The named values that explain an error, without those that echo the request."""
    if name == "raw" and isinstance(body, str):  # OpenRouter passes on the upstream error as JSON text.
        with suppress(ValueError, TooDeep):
            body, name = parse_json(body), ""
    if isinstance(body, Mapping):
        for field in (*_TEXT_FIELDS, *_INNER_FIELDS, *_CODE_FIELDS):
            if body.get(field):
                yield from _explanation(body[field], field)
        yield from ((field, field) for field in ("flagged_input", "retryDelay") if field in body)
    elif isinstance(body, list):
        for each in body:
            yield from _explanation(each, name)
    else:
        yield name, str(body)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
