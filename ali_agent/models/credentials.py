"""Keys come from the environment, and are kept out of everything that is stored or printed."""

import os
import re
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote

from ali_agent.errors import InputError
from ali_agent.settings import ROLES, Settings

OPENAI_URL = "https://api.openai.com/v1"

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_NAME = re.compile(
    r"(key|token|secret|password|passwd|authorization|auth|cookie|signature|\bsig)$", re.I
)
_PASSWORD = re.compile(r"^(?:\w[\w+.-]*://)?([^/?#]*)@")
_KEY_SHAPE = re.compile(r"\bsk-[\w*.-]{8,}|(?<=Bearer )[\w*.~+/=-]{8,}|(?<=Basic )[\w+/=]{16,}")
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


def without_keys(text: str) -> str:
    """A reply, less any key that we sent and the server repeated."""
    for key in _in_use:
        if len(key) >= _SHORTEST_KEY:
            text = text.replace(key, _HIDDEN)
    return text


def redact(message: str) -> str:
    """An error message, less anything that may be a key: a user's own code holds keys that we never read."""
    others = {value for name, value in os.environ.items() if _SECRET_NAME.search(name) and len(value) >= 8}
    for key in sorted(_in_use | others, key=len, reverse=True):
        if len(key) >= 4:
            message = message.replace(key, _HIDDEN)
    return _KEY_SHAPE.sub(_HIDDEN, message)


def refuse_written_keys(settings: Settings) -> None:
    """Settings are stored whole, so none may hold a key."""
    for role in ROLES:
        refuse_key_in_address(getattr(settings, f"{role}_url"), f"--{role}-url")
        if not re.fullmatch(r"\w*", getattr(settings, f"{role}_key_env") or ""):
            raise InputError(f"--{role}-key-env takes the name of an environment variable, not the key.")
    refuse_key_in_address(settings.memory_url, "--memory-url")
    for name, app in settings.apps.items():
        refuse_key_in_address(str(app.get("url", "")), f"The url of [apps.{name}]")
        for table in (app.get("headers"), app.get("body")):
            if isinstance(table, Mapping):
                _refuse_keys_among(table, f"[apps.{name}]")


def refuse_key_in_address(url: str | None, where: str) -> None:
    if url:
        login = _PASSWORD.match(url)
        values = dict(parse_qsl(url.partition("?")[2]))
        _refuse_keys_among(values | ({"password": login[1].split(":", 1)[-1]} if login else {}), where)


def _refuse_keys_among(values: Mapping[str, Any], where: str) -> None:
    for name, value in values.items():
        written = isinstance(value, str) and value and not _VARIABLE.search(value) and "{{" not in value
        if written and _SECRET_NAME.search(name):
            raise InputError(
                f"{where} holds a credential ({name}), which would be stored with the run. "
                "Put it in an environment variable, and write ${NAME} in its place."
            )
