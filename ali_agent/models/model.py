"""A model in a role: the one way in which nodes and studies make a call."""

import copy
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from ali_agent.errors import AliAgentError, InputError, ModelError, RunStopped
from ali_agent.models.callbacks import reported
from ali_agent.models.cleaning import cleaned
from ali_agent.models.credentials import redact
from ali_agent.models.faults import Forbidden, NoAnswer, ParameterRejected, TransientFault
from ali_agent.models.ledger import CallId, CallRecord, Ledger
from ali_agent.models.limiter import Limiter
from ali_agent.models.prices import Price, price_of
from ali_agent.models.providers import open_backend, revision_of
from ali_agent.models.retries import Retries
from ali_agent.models.threads import in_background
from ali_agent.models.types import Backend, CallKey, Message, Reply, Request, Role, Source, Tokens
from ali_agent.models.written_calls import with_written_calls
from ali_agent.settings import Settings
from ali_agent.text import digest, printable, shorten


class Model:
    """A backend with its role's defaults, inside the retries, the limiter, the budget and the journal."""

    def __init__(
        self, role: Role, source: Source, settings: Settings, ledger: Ledger, limiter: Limiter
    ) -> None:
        self.role, self.spec, self.url = role, source.spec, source.url
        self._source, self._settings, self._ledger, self._limiter = source, settings, ledger, limiter
        self._system = settings.target_system_prompt if role == "target" else None
        self._backend: Backend | None = None
        self._has_answered = False
        self._lock = threading.Lock()

    @cached_property
    def name(self) -> str:
        """Tells models apart in reports and in the journal: the spec, the address and the system prompt."""
        provider, _, name = self.spec.partition(":")
        url = self.url or (self._settings.apps.get(name, {}).get("url") if provider == "app" else None)
        prompt = f"system:{digest(self._system)}" if self._system else None
        return " ".join(part for part in (self.spec, url, prompt) if part)

    @cached_property
    def identity(self) -> str:
        """The name and the revision. Memory and calibrations go by it, so new weights start afresh."""
        with self._named():
            revision = revision_of(self._source, self._open)
        return f"{self.name} revision:{revision[:16]}" if revision else self.name

    @cached_property
    def runs_tools(self) -> bool:
        """True for an application, whose own tools are live. A bare model's calls are ours to run."""
        with self._named():
            return bool(getattr(self._open(), "runs_tools", False))

    @property
    def tool_schemas(self) -> Sequence[dict[str, Any]] | None:
        """An application's own tools, in OpenAI's format, or None if it cannot list them."""
        with self._named():
            return getattr(self._open(), "tool_schemas", None)

    @property
    def sees_calls(self) -> bool:
        """Whether every tool call that an application makes, at any depth, reaches us."""
        with self._named():
            return bool(getattr(self._open(), "sees_calls", False))

    @property
    def intercepts(self) -> bool:
        """Whether `Request.intercept` stands between an application and each of its tools."""
        with self._named():
            return bool(getattr(self._open(), "intercepts", False))

    def playing(self, agent: object) -> "Model":
        """This model's role and name, filled by an agent that is given as an object, such as a world's."""
        from ali_agent.models.python import PythonBackend

        model = Model(self.role, self._source, self._settings, self._ledger, self._limiter)
        with self._named():
            if isinstance(agent, str):
                model._backend = open_backend(self._source._replace(spec=agent), self._settings)
            else:
                model._backend = PythonBackend(self._source, self._settings, agent)
        return model

    @property
    def opened(self) -> bool:
        return self._backend is not None

    def check(self) -> None:
        """Raise InputError, before any long work, if the model cannot be used."""
        if self.url and self.spec.startswith(("hf:", "python:")):
            self.warn("It runs in this process, so --ROLE-url is ignored. For a server, write openai:NAME.")
        with self._named():
            self._open().check()

    def describe(self) -> dict[str, str]:
        with self._named():
            known = {"spec": self.spec, "url": self.url}
            return {name: value for name, value in known.items() if value} | self._open().describe()

    def call(self, request: Request, key: CallKey) -> Reply:
        """Raises ModelError when this call fails for good, and RunStopped when no call can go on."""
        request = self._with_defaults(request, key)
        call = CallId(self.role, digest(self.name)[:6], key, request.fingerprint())
        reply = self._ledger.recall(call) or self._ask(request, call)
        if reply.stop == "length" and not reply.text and not reply.tool_calls:
            self.warn("It ran out of tokens before answering. Raise --ROLE-max-tokens.")
        return reply

    def call_many(self, calls: Sequence[tuple[Request, CallKey]]) -> list[Reply]:
        """Replies in order. The calls go out together, so a local model's share a batch."""
        if len(calls) < 2 or self.spec.startswith("python:"):
            return [self.call(*call) for call in calls]
        futures = [in_background(partial(copy_context().run, self.call, *call)) for call in calls]
        wait(futures)  # If one fails, the others still reach the journal first.
        return [future.result() for future in futures]

    def _ask(self, request: Request, call: CallId) -> Reply:
        retries = Retries(self._settings.retries, self._limiter)
        while True:
            try:
                return self._try(request, call)
            except ParameterRejected as change:
                self.warn(str(change))
            except TransientFault as fault:
                with self._named():
                    self._ledger.halted.wait(retries.wait_after(fault))

    def _try(self, request: Request, call: CallId) -> Reply:
        with self._named():
            backend = self._open()
        if request.tools and self.runs_tools:
            raise InputError(self._say("It is an application that takes no tools. Leave out --tools."))
        with self._limiter.slot():
            self._ledger.admit()
            try:
                reply = reported(partial(self._complete, backend, request), request, self._source, call)
            except (AliAgentError, ParameterRejected, TransientFault) as fault:
                self._settle(call, request, getattr(fault, "spent", None), fault)
                raise
            # Within the slot, so that a kill loses no more than the calls in flight.
            self._settle(call, request, reply)
        return reply

    def _complete(self, backend: Backend, request: Request) -> Reply:
        with self._named():
            try:
                reply = cleaned(backend.complete(request))
                if request.tools:  # An escape in a call's arguments can spell what cleaning takes out.
                    reply = cleaned(with_written_calls(reply, request))
            except NoAnswer as outcome:
                reply = Reply("", stop=outcome.stop)
            except Forbidden as error:
                raise (error if self._has_answered else RunStopped(str(error))) from None
            self._has_answered = True
            if reply.stop == "filtered" and self.role != "target":
                raise ModelError("A content filter blocked the call. Give this role a model without one.")
        return reply

    def _settle(
        self, call: CallId, request: Request, reply: Reply | None, fault: Exception | None = None
    ) -> None:
        tokens = reply.tokens if reply else Tokens()
        read, written = tokens.input, tokens.output
        cost = self.price(tokens) if self.price else None if reply else 0.0
        uncounted = reply is not None and bool(reply.text) and not read + written
        if uncounted and self.price and self.price(Tokens(1, 1)):
            cost = None
        problem = shorten(str(fault), 200) if fault else None
        self._ledger.settle(CallRecord(call, None if fault else reply, problem, read, written, cost, request))
        if uncounted and cost is None and self._settings.max_cost is not None:
            raise RunStopped(self._say("It reports no token counts, so --max-cost cannot be kept."))
        if uncounted and self._settings.max_tokens is not None:
            self.warn("It reports no token counts, so --max-tokens does not cover it.")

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

    @cached_property
    def price(self) -> Price | None:
        return price_of(self._source, self._settings)

    def _open(self) -> Backend:
        with self._lock:
            if self._backend is None:
                backend = open_backend(self._source, self._settings)
                if self.price is None and self._settings.max_cost is not None:
                    raise InputError(
                        "Its price is unknown, so --max-cost cannot be kept. Use --max-calls, or put "
                        f'"{self.spec}" = {{input = 0.5, output = 1.5}} (dollars a million tokens) '
                        "under [prices] in the --config file."
                    )
                self._backend = backend
            return self._backend

    @contextmanager
    def _named(self) -> Iterator[None]:
        """Errors leave with the role and the model's name, and with no key."""
        try:
            yield
        except AliAgentError as error:
            named = copy.copy(error)  # One error can reach every call of a batch.
            named.args = (self._say(str(error)),)
            raise named from None

    def warn(self, text: str) -> None:
        """Print a warning about this model, once, and keep it with the run."""
        self._ledger.note(self._say(text))

    def _say(self, text: str) -> str:
        text = printable(redact(text)).replace("--ROLE-", f"--{self.role}-")
        return f"The {self.role} ({self.spec}): {text}"
