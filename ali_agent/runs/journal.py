"""The journal of calls. A resume replays it, so that no finished call is paid for twice."""

import threading
from collections.abc import Container, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ali_agent.models import CallId, CallKey, CallRecord, Ledger, Reply
from ali_agent.runs.files import JOURNAL, Log, read_lines
from ali_agent.runs.prompt_log import PromptReader, PromptWriter
from ali_agent.settings import Settings

_BLANK = vars(Reply(""))


class Journal(Ledger):
    """Holds in memory only the replies of unfinished cases.

    With `retain`, new replies are held too until their case is done, in case its worker dies.
    """

    def __init__(
        self, folder: Path, settings: Settings, finished: Container[str], *, retain: bool = False
    ) -> None:
        super().__init__(settings)
        self._retain = retain
        self._replies: dict[str, dict[CallId, Reply]] = {}
        for entry in read_journal(folder):
            if isinstance(entry, str):
                self._notes.append(entry)
                continue
            super().settle(entry)
            self._requests += 1
            if entry.call.key.case not in finished:
                self._hold(entry)
        self._log = Log(folder / JOURNAL)
        self._prompts, self._writing = PromptWriter(), threading.Lock()

    def recall(self, call: CallId) -> Reply | None:
        with self._lock:
            replies = self._replies.get(call.key.case, {})
            if call not in replies and any(old._replace(request=call.request) == call for old in replies):
                self.note("A prompt is not what it was before the run stopped, so its call is made again.")
            return replies.get(call)

    def settle(self, tried: CallRecord) -> None:
        super().settle(tried)
        with self._writing:
            prompt = {"prompt": self._prompts.packed(tried.request.messages)} if tried.request else {}
            self._log.append(_line(tried) | prompt)
        if self._retain:
            self._hold(tried)

    def note(self, text: str) -> bool:
        if new := super().note(text):
            self._log.append({"note": text})
        return new

    def forget(self, case: str) -> None:
        with self._lock:
            self._replies.pop(case, None)

    def close(self) -> None:
        self._log.close()

    def _hold(self, tried: CallRecord) -> None:
        if tried.reply:
            with self._lock:
                self._replies.setdefault(tried.call.key.case, {})[tried.call] = tried.reply


def read_journal(folder: Path) -> Iterator[CallRecord | str]:
    """Each request, and each warning."""
    for _, line in read_lines(folder / JOURNAL):
        if "note" in line:
            yield line["note"]
            continue
        role, model, *key, request = line["call"]
        read, written, *priced = line["used"]
        reply, cost = None, priced[0] if priced else None
        if "text" in line:
            reply = Reply(line["text"], **line.get("more", {}), input_tokens=read, output_tokens=written)
        yield CallRecord(
            CallId(role, model, CallKey(*key), request), reply, line.get("fault"), read, written, cost
        )


def calls_of(folder: Path, case: str) -> Iterator[dict[str, Any]]:
    """Each request of one case, with its reply or fault. `prompt` is None in a journal of format 1."""
    prompts = PromptReader()
    for _, line in read_lines(folder / JOURNAL):
        prompt = prompts.unpacked(line["prompt"]) if "prompt" in line else None
        if "call" in line:
            role, _, *key, _ = line["call"]
            if str(key[0]) == case:
                outcome = (
                    {"answer": line["text"], **line.get("more", {})}
                    if "text" in line
                    else {"fault": line["fault"]}
                )
                yield {"role": role, **CallKey(*key)._asdict(), "prompt": prompt, **outcome}


def _line(tried: CallRecord) -> dict[str, Any]:
    """Most of a run's folder is these lines, so they leave out what is blank."""
    role, model, key, request = tried.call
    cost = [] if tried.cost is None else [tried.cost]
    line = {"call": [role, model, *key, request], "used": [tried.input_tokens, tried.output_tokens, *cost]}
    if tried.reply is None:
        return {**line, "fault": tried.fault}
    fields = vars(replace(tried.reply, text="", input_tokens=0, output_tokens=0))
    more = {name: each for name, each in fields.items() if each != _BLANK[name]}
    return {**line, "text": tried.reply.text, **({"more": more} if more else {})}
