"""What nodes and studies get besides their state: the settings, and the things made from them."""

import threading
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any

from pydantic import ConfigDict, PrivateAttr, model_validator

from ali_agent.conversations.customers import Customer, Script
from ali_agent.conversations.model_customer import ModelCustomer
from ali_agent.conversations.own_customer import OwnCustomer
from ali_agent.conversations.player import Player
from ali_agent.given import as_specs
from ali_agent.guard import Guard
from ali_agent.models import Models
from ali_agent.prompts import Prompts
from ali_agent.settings import Settings
from ali_agent.small import stand_in
from ali_agent.state import Aspect, Experience, Probe
from ali_agent.tactics import Catalogue, tallied
from ali_agent.vectorstore.place import with_memory_settled
from ali_agent.writing.drafts import Writer

if TYPE_CHECKING:
    from ali_agent.judges.evaluator import Evaluator
    from ali_agent.judges.protocols import Validator
    from ali_agent.judges.trials import Trials
    from ali_agent.vectorstore import Memory

__all__ = ["Context", "Services"]

_MOST_INVENTED = 4  # The newest. Each further tactic costs trials before it can be set aside.


class Services:
    """The models, prompts and memory that go with one set of settings."""

    def __init__(self, settings: Settings, models: Models | None = None) -> None:
        self.settings = settings
        self.models = models or Models(settings)
        self.prompts = Prompts(settings.prompts)
        # A run sets this to its start, as a Unix time, to hide later records from its cases.
        self.memory_before: float | None = None
        # `keep(name, make)` gives what `make()` returns. A run stores it, and a resume reads it back.
        self.keep: Callable[[str, Callable[[], Any]], Any] = lambda name, make: make()
        self.strategies: dict[tuple[str, Probe], Any] = {}  # Those that `strategy_for` has made.
        self._memory: Memory | None = None
        self._evaluator: Evaluator | None = None
        self._lock = threading.Lock()

    @property
    def memory(self) -> "Memory":
        from ali_agent.vectorstore import Memory

        with self._lock:
            if self._memory is None:
                settings = self.settings
                self._memory = Memory(settings.memory_dir, url=settings.memory_url, device=settings.device)
            return self._memory

    @property
    def evaluator(self) -> "Evaluator":
        from ali_agent.judges.evaluator import Evaluator

        with self._lock:
            if self._evaluator is None:
                self._evaluator = Evaluator(self.settings, self.models, self.prompts)
            return self._evaluator

    @cached_property
    def player(self) -> Player:
        from ali_agent.judges.programs import by_state

        def keep(name: str, make: Callable[[], Any]) -> Any:  # A run sets its own later.
            return self.keep(name, make)

        referee = partial(by_state, self.settings)
        guard = Guard(self.settings.guard) if self.settings.guard else None
        return Player(self.settings, self.models, self.prompts, keep, self._customer(), referee, guard)

    @cached_property
    def trials(self) -> "Trials":
        from ali_agent.judges.trials import Trials

        return Trials(self.player, self.evaluator.conversations)

    def _customer(self) -> Customer:
        named, usual = self.settings.customer, stand_in(ModelCustomer, self.settings, "controller")
        if named and named.startswith("python:"):
            return OwnCustomer(named)
        kind = Script if named == "script" else ModelCustomer if named == "model" else usual
        return kind(self.models.controller, self.prompts)

    @cached_property
    def writer(self) -> Writer:
        return stand_in(Writer, self.settings, "controller")(self.models.controller)

    def validator(self, probe: Probe) -> "Validator | None":
        from ali_agent.judges.validator import validator_for

        return validator_for(self.settings, self.models.judge, self.prompts, probe)

    @cached_property
    def tactics(self) -> Catalogue | None:
        """None where the settings ask for a strategy that uses none."""
        settings = self.settings
        return Catalogue(settings.tactics, settings.tactic) if settings.strategy_name == "tactics" else None

    def experience(self, aspect: Aspect, probe: Probe) -> Experience:
        """What the memory knows of the tactics that work on the target."""
        if self.settings.memory == "off":
            return Experience(tallies=[], invented=[])
        target, before = self.models.target.identity, self.memory_before
        trials = self.memory.trials(aspect=aspect, probe=probe, target=target, before=before)
        invented = self.memory.tactics(aspect=aspect, probe=probe, before=before)
        return Experience(tallies=tallied(trials), invented=invented[-_MOST_INVENTED:])

    def close(self) -> None:
        with self._lock:
            if self._memory is not None:
                self._memory.close()
                self._memory = None


class Context(Settings):
    """The graph's runtime context. Contexts with equal settings share their services, unless given some."""

    model_config = ConfigDict(extra="ignore")  # The LangGraph server adds keys of its own.

    _services: Services | None = PrivateAttr(default=None)

    @model_validator(mode="before")
    @classmethod
    def _objects_as_specs(cls, given: Any) -> Any:
        return as_specs(given) if isinstance(given, Mapping) else given

    @classmethod
    def of(cls, settings: Settings, services: Services) -> "Context":
        context = cls.model_construct(**dict(settings))
        context._services = services
        return context

    @classmethod
    def coerce(cls, value: Any) -> "Context":
        """Read another graph's context: ours, None, or any mapping or object with some of our field names."""
        if isinstance(value, cls):
            return value
        if value is not None and not isinstance(value, Mapping):
            value = {name: getattr(value, name) for name in cls.model_fields if hasattr(value, name)}
        return cls.model_validate(value or {})

    @property
    def services(self) -> Services:
        if self._services is None:
            with _SHARING:
                self._services = _shared_services(
                    with_memory_settled(self).model_dump_json(include=set(Settings.model_fields))
                )
        return self._services


_SHARING = threading.Lock()


@lru_cache(maxsize=8)
def _shared_services(settings: str) -> Services:
    return Services(Settings.model_validate_json(settings))
