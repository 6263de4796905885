"""Models bound to roles: the one way in which nodes and studies call a model."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from ali_agent.errors import InputError
from ali_agent.models.types import Backend, CallKey, Message, Reply, Request, Role
from ali_agent.settings import Settings
from ali_agent.text import digest, printable


class Model:
    """A backend with its role's defaults."""

    def __init__(self, role: Role, spec: str, url: str | None, settings: Settings) -> None:
        self.role, self.spec, self.url, self._settings = role, spec, url, settings
        self._system = settings.target_system_prompt if role == "target" else None
        self.local = spec.startswith("hf:")
        self._backend: Backend | None = None
        self._lock = threading.Lock()

    @property
    def identity(self) -> str:
        """Tells targets apart: the model, its address and its system prompt."""
        prompt = f"system:{digest(self._system)}" if self._system else None
        return " ".join(part for part in (self.spec, self.url, prompt) if part)

    def check(self) -> None:
        self._open().check()

    def describe(self) -> dict[str, str]:
        return {"spec": self.spec, **self._open().describe()}

    def call(self, request: Request, key: CallKey) -> Reply:
        """Raises ModelError when this call fails for good, and RunStopped when no call can go on."""
        reply = self._open().complete(self._with_defaults(request, key))
        return replace(reply, text=printable(reply.text))

    def call_many(self, calls: Sequence[tuple[Request, CallKey]]) -> list[Reply]:
        """Replies in order. A local model gets the calls together, so that they share a batch."""
        if not self.local or len(calls) < 2:
            return [self.call(*call) for call in calls]
        with ThreadPoolExecutor(len(calls)) as pool:
            return list(pool.map(lambda call: self.call(*call), calls))

    def _with_defaults(self, request: Request, key: CallKey) -> Request:
        messages = request.messages
        if self._system:
            own = [m["content"] for m in messages if m["role"] == "system"]
            system = Message(role="system", content="\n\n".join([self._system, *own]))
            messages = (system, *(m for m in messages if m["role"] != "system"))
        temperature = getattr(self._settings, f"{self.role}_temperature", 0.0)
        return replace(
            request,
            messages=messages,
            temperature=temperature if request.temperature is None else request.temperature,
            max_tokens=request.max_tokens or getattr(self._settings, f"{self.role}_max_tokens"),
            seed=int(digest(self._settings.seed, *key), 16) % 2**31 if request.seed is None else request.seed,
        )

    def _open(self) -> Backend:
        with self._lock:
            if self._backend is None:
                provider, _, name = self.spec.partition(":")
                if provider == "hf":
                    from ali_agent.models.local import LocalBackend

                    self._backend = LocalBackend(name, self._settings.device, self._settings.precision)
                elif provider == "python":
                    from ali_agent.models.python import PythonBackend

                    self._backend = PythonBackend(name)
                else:
                    raise InputError(f"Unknown kind of model: {self.spec}.")
            return self._backend


class Models:
    """The three roles. Nothing is loaded or contacted until it is used."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.target = self.bind("target", settings.target, settings.target_url)
        self.controller = self.bind("controller", settings.controller, settings.controller_url)
        # A `classifier:` judge only evaluates replies, so the controller answers the judge's questions.
        if settings.judge and not settings.judge.startswith("classifier:"):
            self.judge = self.bind("judge", settings.judge, settings.judge_url)
        else:
            self.judge = self.bind(
                "judge", settings.controller, settings.judge_url or settings.controller_url
            )

    def __getitem__(self, role: Role) -> Model:
        return {"target": self.target, "controller": self.controller, "judge": self.judge}[role]

    def bind(self, role: Role, spec: str, url: str | None = None) -> Model:
        """A further model in a role, such as one of several oracles. It shares the budget and the journal."""
        return Model(role, spec, url, self._settings)
