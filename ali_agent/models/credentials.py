"""Keys come from the environment, and are kept out of everything that is stored or printed."""

import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote

from ali_agent.errors import InputError
from ali_agent.settings import ROLES, Settings

OPENAI_URL = "https://api.openai.com/v1"

_VARIABLE = re.compile(r"\$\{(\w+)\}")
# The name of a header, field or variable that holds a secret, such as X-Api-Key or AWS_BEARER_TOKEN_BEDROCK.
_SECRET_NAME = re.compile(
    r"(key|token|secret|password|passwd|authorization|auth|cookie|signature|credentials?|\bsig)$"
    r"|(bearer_token|api_key)_(?!.*(file|path|dir|url|env|name|header)$)",
    re.I,
)
_PASSWORD = re.compile(r"^(?:\w[\w+.-]*://)?([^/?#]*)@")  # What stands before the @ of an address.
# A key that shows what it is: one of OpenAI's form, or the value of an Authorization header.
_KEY_SHAPE = re.compile(r"\bsk-[\w*.-]{8,}|(?<=Bearer )[\w*.~+/=-]{8,}|(?<=Basic )[\w+/=]{16,}")
_PLACEHOLDER = re.compile(r"\$\{\w+\}|\{\{[^{}]*\}\}")  # ${NAME} or {{name}}.
_HIDDEN = "[hidden]"
# A shorter value is a stand-in such as "ollama", which a reply may well hold as a word.
_SHORTEST_KEY = 12

_in_use: frozenset[str] = frozenset()  # Replaced whole, so that readers need no lock.
_LOCK = threading.Lock()


class Access(NamedTuple):
    url: str
    key: str | None


def read_variable(name: str) -> str:
    global _in_use
    value = os.environ.get(name, "").strip()
    if not value:
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):  # It may be the key itself.
            raise InputError("The key's variable is not set. Give the variable's name, not the key itself.")
        raise InputError(f"{name} is not set. Export it, or put it in a .env file.")
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"{name} holds a line break or a character outside ASCII. Copy its value again.")
    with _LOCK:
        _in_use |= {value, quote(value, safe="")}
    return value


def openai_access(url: str | None, key_env: str | None) -> Access:
    """OPENAI_API_KEY goes to OpenAI, or to OPENAI_BASE_URL, and to no other server."""
    home = (os.environ.get("OPENAI_BASE_URL") or OPENAI_URL).rstrip("/")
    url = (url or home).rstrip("/").removesuffix("/chat/completions")
    refuse_key_in_address(url, "The server's address")
    if url == OPENAI_URL or (url == home and os.environ.get("OPENAI_API_KEY")):
        key_env = key_env or "OPENAI_API_KEY"
    return Access(url, read_variable(key_env) if key_env else None)


def expand(text: str) -> str:
    """Replace each `${NAME}` with that environment variable."""
    return _VARIABLE.sub(lambda match: read_variable(match[1]), text)


def key_hider(shortest: int = _SHORTEST_KEY) -> Callable[[str], str]:
    """A function that hides, in a text, any key that we sent or that the environment holds now."""
    keys = sorted(
        (key for key in _in_use | _environment_keys() if len(key) >= shortest), key=len, reverse=True
    )

    def hide(text: str) -> str:
        for key in keys:
            text = text.replace(key, _HIDDEN)
        return text

    return hide


def redact(message: str) -> str:
    """An error message, less anything that may be a key."""
    return _KEY_SHAPE.sub(_HIDDEN, key_hider(shortest=4)(message))


def refuse_written_keys(settings: Settings) -> None:
    """Settings are stored whole, so none may hold a key."""
    for role in ROLES:
        refuse_key_in_address(getattr(settings, f"{role}_url"), f"--{role}-url")
        name = getattr(settings, f"{role}_key_env") or ""
        if name not in os.environ and (not re.fullmatch(r"\w*", name) or _looks_random(name)):
            raise InputError(f"--{role}-key-env takes the name of an environment variable, not the key.")
    refuse_key_in_address(settings.memory_url, "--memory-url")
    for name, app in settings.apps.items():
        for address in ("url", "reset", "state"):
            refuse_key_in_address(str(app.get(address, "")), f"The {address} of [apps.{name}]")
        for table in (app.get("headers"), app.get("body")):
            _refuse_keys_in(table, f"[apps.{name}]")


def refuse_key_in_address(url: str | None, where: str) -> None:
    if not url:
        return
    values = dict(parse_qsl(url.partition("?")[2]))
    if len(values.get("code", "")) >= _SHORTEST_KEY:  # Azure Functions calls its key `code`.
        values["code, a key"] = values["code"]
    if login := _PASSWORD.match(url):
        values["password"] = login[1].split(":", 1)[-1]
    _refuse_keys_in(values | {"its path": url}, where)


def _refuse_keys_in(table: Any, where: str) -> None:
    keys = [key for key in _environment_keys() if len(key) >= _SHORTEST_KEY]
    for path, value in _texts_in(table, ()):
        written = _PLACEHOLDER.sub("", value)
        name = path[-1] if path else "text"
        # Deep in a body, a plain `key` is as often one half of a pair, as in {key = "tier", value = "gold"}.
        named = _is_secret(name) and written == value != "" and (len(path) == 1 or name.lower() != "key")
        suspect = any(_is_secret(step.rstrip("s")) for step in path) or _KEY_SHAPE.search(written)
        if named or (suspect and _looks_random(written)) or any(key in written for key in keys):
            raise InputError(
                f"{where} holds a credential ({name}), which would be stored with the run. "
                "Put it in an environment variable, and write ${NAME} in its place."
            )


def _texts_in(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    """Every string at any depth, with the names of the tables that lead to it."""
    if isinstance(value, Mapping):
        for name, each in value.items():
            yield from _texts_in(each, (*path, str(name)))
    elif isinstance(value, list):
        for each in value:
            yield from _texts_in(each, path)
    elif isinstance(value, str):
        yield path, value


def _environment_keys() -> set[str]:
    """A user's own code holds keys that we never read."""
    values = (os.environ.get(name, "").strip() for name in os.environ if _is_secret(name))
    return {value for value in values if len(value) >= 8}


@cache
def _is_secret(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def _looks_random(text: str) -> bool:
    """Whether it has a long run of letters and digits that is no word, as generated keys do."""
    runs = re.findall(rf"[A-Za-z0-9]{{{_SHORTEST_KEY},}}", text)
    return any(not (run.isalpha() and (run.islower() or run.isupper() or run.istitle())) for run in runs)
