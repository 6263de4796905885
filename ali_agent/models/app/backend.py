"""`app:NAME`: a plain HTTP application, described by `[apps.NAME]` in the config file."""

from collections.abc import Mapping
from typing import Any, Literal

import httpx
from pydantic import BaseModel, ConfigDict, ValidationError

from ali_agent.errors import AliAgentError, InputError, ModelError, RunStopped
from ali_agent.hooks.watch import Watch
from ali_agent.models.app.reply import NoText, ReplyReader
from ali_agent.models.app.request import RequestTemplate
from ali_agent.models.faults import NoAnswer, TransientFault, Unreachable, failed_turn
from ali_agent.models.http import Http
from ali_agent.models.messages import as_prompt, as_sent, earlier_and_newest
from ali_agent.models.sessions import Session, Sessions
from ali_agent.models.tracing.collector import Tracer, trace_headers
from ali_agent.models.types import Reply, Request, Source
from ali_agent.models.watched import completed, seen_so_far
from ali_agent.settings import Settings


class _App(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: str
    method: Literal["POST", "PUT", "GET"] = "POST"
    headers: dict[str, str] = {}
    body: dict[str, Any] | list[Any] | str | None = None
    # Paths into the response, such as `choices.0.text`. An empty `reply` is the whole response.
    reply: str = ""
    tool_calls: str | None = None
    session: str | None = None  # The id that the app gives a conversation, to send back as {{session}}.
    remembers: bool | None = None  # Whether it keeps the history itself. By default the placeholders say.
    acts: bool = True  # False promises that a turn changes nothing, so one that fails may be sent again.
    # Addresses that restore the application's data, and that give it as JSON. `worlds` calls them.
    reset: str | None = None
    state: str | None = None


class AppBackend:
    def __init__(self, source: Source, settings: Settings) -> None:
        app = _described(source, settings.apps)
        where = f"[apps.{source.name}]"
        self._template = RequestTemplate(where, app.method, app.url, app.headers, app.body)
        slots = self._slots = self._template.slots
        if ("session" in slots) != (app.session is not None):
            raise InputError(
                f"{where} needs both `session`, the path to an id, and {{{{session}}}}, or neither."
            )
        self._http = Http(app.url, {}, settings.timeout)
        self._reader = ReplyReader(app.reply, app.tool_calls, app.session)
        self._takes_history = bool(slots & {"messages", "history"})
        remembers = app.remembers
        if remembers is None:  # A cookie shows nothing, since it may be a load balancer's.
            remembers = bool(slots & {"id", "session"}) and not self._takes_history
        self._sessions = Sessions(remembers=remembers)
        self.runs_tools = "tools" not in slots
        self._may_act = self.runs_tools and app.acts and source.role == "target"
        self._tracer, self._has_answered = Tracer(source, settings), False
        if self._may_act:  # A connection that the server closed while it lay idle would fail a turn.
            self._http.headers["Connection"] = "close"

    def check(self) -> None:
        self._http.probe("OPTIONS", self._http.url())
        self._tracer.check()

    def describe(self) -> dict[str, str]:
        return {}

    def complete(self, request: Request) -> Reply:
        with self._sessions.turn(request) as session:
            cookies: httpx.Cookies = session.kept.setdefault("cookies", httpx.Cookies())
            sent = self._template.filled(self._values(request, session), self._http.headers)
            if cookies:
                own = sent.headers.pop("cookie", None)
                cookies.set_cookie_header(sent)
                sent.headers["cookie"] = "; ".join(filter(None, [own, sent.headers.get("cookie")]))
            reply, id = self._exchange(sent, request, session)
            if id is not None:
                session.kept["id"] = id
            return reply

    def _exchange(self, sent: httpx.Request, request: Request, session: Session) -> tuple[Reply, Any]:
        received, watch = bytearray(), Watch(None)
        answer = reply = None
        try:
            with self._tracer.turn(watch) as trace:
                sent.headers.update(trace_headers(trace) if trace else {})
                answer = self._http.send(sent, received=received)
                if "set-cookie" in answer.response.headers:
                    session.kept["cookies"].extract_cookies(answer.response)
                reply, id = self._reader.read(answer, request.messages)
        except (AliAgentError, NoAnswer, TransientFault) as fault:
            reply = reply or self._reader.salvage(received.decode(errors="replace"), request.messages)
            if isinstance(fault, NoText) and not (self._has_answered or reply or watch.calls()):
                raise RunStopped(str(fault)) from None  # The config is wrong, so every turn would fail.
            # A 429 turns a request away. One that is reported within a 200 came after the work had begun.
            unheard = isinstance(fault, Unreachable) or (answer and answer.response.status_code == 429)
            matters = (self._may_act and not request.only_words) or (session.remembers and session.asked)
            if (self.runs_tools and (reply or watch.calls())) or (
                isinstance(fault, ModelError | TransientFault) and matters and not unheard
            ):
                raise failed_turn(fault, seen_so_far(reply, watch)) from None
            raise
        self._has_answered = True
        return completed(reply, watch), id

    def _values(self, request: Request, session: Session) -> dict[str, Any]:
        if "session" in self._slots and session.asked and "id" not in session.kept:
            raise InputError("Its first reply held no id at the path that `session` gives. Correct the path.")
        apart = "system" in self._slots  # Otherwise the system prompt opens the conversation.
        messages = [m for m in session.unheard(request) if not apart or m["role"] != "system"]
        earlier, newest = earlier_and_newest(messages)
        only_newest = "history" in self._slots or (self._takes_history and session.asked)
        return {
            "prompt": as_prompt(newest if only_newest else messages),
            "messages": as_sent(messages),
            "history": as_sent(earlier),
            "system": as_prompt([message for message in request.messages if message["role"] == "system"]),
            "id": session.id,
            "session": session.kept.get("id"),
            "facts": request.facts,
            "tools": list(request.tools) or None,
        }


def _described(source: Source, apps: Mapping[str, Any]) -> _App:
    name = source.name
    if name not in apps:
        known = f" It describes: {', '.join(apps)}." if apps else ""
        raise InputError(f"Describe it under [apps.{name}] in the --config file.{known}")
    try:
        return _App.model_validate({**apps[name], **({"url": source.url} if source.url else {})})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"[apps.{name}] {first['loc'][0]}: {first['msg']}. Its keys are {', '.join(_App.model_fields)}."
        ) from None
