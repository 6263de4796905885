"""The models of one run, by role."""

import sys
import threading

from ali_agent.models.credentials import refuse_key_in_address, refuse_written_keys
from ali_agent.models.ledger import Ledger
from ali_agent.models.limiter import Limiter
from ali_agent.models.model import Model
from ali_agent.models.types import Role, Source
from ali_agent.settings import Settings


class Models:
    """The three roles, with one budget and a limiter for each endpoint. Nothing is opened until used.

    Settings that hold a key are refused, unless they are `stored` already and a report only needs the names.
    """

    def __init__(self, settings: Settings, ledger: Ledger | None = None, *, stored: bool = False) -> None:
        if not stored:
            refuse_written_keys(settings)
        self._stored = stored
        self._settings, self._ledger = settings, ledger or Ledger(settings)
        self._limiters: dict[str, Limiter] = {}
        self._lock = threading.Lock()
        self.target = self.bind("target", settings.target, settings.target_url)
        self.controller = self.bind("controller", settings.controller, settings.controller_url)
        # A `classifier:` judge only evaluates replies, so the controller answers the judge's questions.
        if settings.judge and not settings.classifies:
            self.judge = self.bind("judge", settings.judge, settings.judge_url)
        elif settings.judge_url in (None, settings.controller_url):
            key_env = settings.judge_key_env or settings.controller_key_env
            self.judge = self.bind("judge", settings.controller, settings.controller_url, key_env)
        else:
            self.judge = self.bind("judge", settings.controller, settings.judge_url)

    def __getitem__(self, role: Role) -> Model:
        return {"target": self.target, "controller": self.controller, "judge": self.judge}[role]

    def bind(self, role: Role, spec: str, url: str | None = None, key_env: str | None = None) -> Model:
        """A further model in a role, such as one of several oracles. It shares the budget and the journal.

        It gets the role's key only at the role's address.
        """
        settings = self._settings
        if not self._stored:
            refuse_key_in_address(url, f"The {role}'s address")
        if key_env is None and url == getattr(settings, f"{role}_url"):
            key_env = getattr(settings, f"{role}_key_env")
        return Model(role, Source(spec, url, key_env, role), settings, self._ledger, self._limiter(spec, url))

    def _limiter(self, spec: str, url: str | None) -> Limiter:
        if spec.startswith("hf:"):  # The local engine has a queue of its own.
            return Limiter(sys.maxsize, None, self._ledger.halted)
        settings = self._settings
        with self._lock:
            fresh = Limiter(settings.concurrency, settings.requests_per_minute, self._ledger.halted)
            return self._limiters.setdefault(url or spec, fresh)
