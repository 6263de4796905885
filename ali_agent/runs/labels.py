"""People's labels on a run's cases, and the run as it stands once they overrule the judge."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypedDict, cast

from ali_agent.datasets.tables import placed_rows
from ali_agent.errors import InputError, RunStopped
from ali_agent.home import data_home
from ali_agent.runs import audit_labels
from ali_agent.runs.files import read_lines, write_whole
from ali_agent.runs.kinds import kind_of
from ali_agent.runs.store import Run
from ali_agent.state import (
    DECIDED,
    Attempt,
    CaseResult,
    Exchange,
    Outcome,
    Verdict,
    outcome_of,
    subject_of,
    tested,
)
from ali_agent.text import digest, shorten

SAMPLE_SIZE = 40
ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "1"), True),
    **dict.fromkeys(("no", "n", "false", "0"), False),
    **dict.fromkeys(("", "?", "unsure"), None),
}


class Label(TypedDict):
    """What a labelled case carries under `label`."""

    real: bool
    note: str
    sample: bool  # It was labelled blind, in the random sample.
    judged: Outcome  # The case's outcome by the judge alone.
    tie: str


@dataclass(frozen=True)
class Row:
    """A row of a labels file. `real` is None where the person skipped the case."""

    id: str
    real: bool | None
    note: str
    sample: bool | None  # None where the file has no such column.
    tie: tuple[str, ...]  # Fingerprints of the replies that the person saw. A typed row has none at first.
    cells: dict[str, Any] = field(compare=False)

    @property
    def typed(self) -> bool:
        """The file gives it no tie."""
        return not str(self.cells.get("tie") or "").strip(" '")


class Labels:
    """A row applies to the replies in its `tie`. One that was typed without any waits for `tie_to`."""

    def __init__(self, path: Path, rows: Sequence[Row]) -> None:
        self.path, self._saved = path, path.stat().st_mtime
        self._hold(rows)

    def _hold(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        # A row is found by its replies, since a spreadsheet may turn an id such as 12e345 into a number.
        self._by_reply: dict[str, list[Row]] = defaultdict(list)
        for row in rows:
            for mark in row.tie:
                self._by_reply[mark].append(row)

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """A file with only its header is allowed, so that CI can name it before anything is labelled."""
        rows = [_row(cells, f"{path}, {place}") for place, cells in placed_rows(Path(path), ["id", "real"])]
        answers: dict[object, bool] = {}
        for row in rows:
            if (
                row.real is not None
                and answers.setdefault((row.tie or row.id, row.sample), row.real) != row.real
            ):
                raise InputError(f"{path} labels {shorten(row.id, 40)!r} both yes and no. Keep one row.")
        return cls(Path(path), rows)

    def about(self, case: CaseResult) -> list[Row]:
        """The rows that speak of this case's replies. Later rows win.

        Blind answers come first, since the person knew less than when they labelled it, and then typed rows.
        """
        audited = audit_labels.is_audited(case)
        marks = audit_labels.marks_of(case) if audited else [fingerprint(case, a) for a in _scored(case)]
        tied = (row for mark in marks for row in self._by_reply.get(mark, []))
        # A `yes` about several replies does not say which one failed, so it needs them all.
        fitting = dict.fromkeys(row for row in tied if not row.real or set(row.tie) <= set(marks))
        return sorted(fitting, key=lambda row: (not row.sample, not row.typed))

    def tie_to(self, runs: Iterable[Run]) -> None:
        """Ties each typed row to the replies of one run, for good, so that it hides no later failure.

        A row cannot be about a run that began after the file was saved, unless that is an audit, whose
        conversations are older than the run. The ties are remembered in the user's data folder, since the
        file is saved again whenever another row is added.
        """
        if all(row.tie for row in self.rows):
            return
        cases: dict[str, list[CaseResult]] = defaultdict(list)
        for run in runs:
            if run.kind == "audit" or (kind_of(run).holds_cases and run.manifest["started"] <= self._saved):
                for case in LabelledRun(run, self).judged_cases():
                    cases[str(case["id"])] += [case] if case["outcome"] in DECIDED else []
        path = data_home() / "typed-labels" / f"{digest(self.path.resolve())}.jsonl"
        known = {(line["id"], line["real"]): line["tie"] for _, line in read_lines(path)}
        ties = {
            (row.id, row.real): " ".join(row.tie)
            or known.get((row.id, row.real))
            or _likeliest_tie(row, cases[row.id])
            for row in self.rows
            if row.typed
        }
        self._hold([replace(row, tie=row.tie or tuple(ties[row.id, row.real].split())) for row in self.rows])
        with suppress(OSError, RunStopped):  # The labels apply all the same.
            path.parent.mkdir(parents=True, exist_ok=True)
            lines = ({"format": 1, "id": id, "real": real, "tie": tie} for (id, real), tie in ties.items())
            write_whole(path, lines)


def _likeliest_tie(row: Row, cases: Sequence[CaseResult]) -> str:
    """A label is taken to be about a finding. Of several, it gets the one where it can hide no regression."""
    cases = [case for case in cases if case["outcome"] == "exposed"] or cases
    return tie_of(cases[-1 if row.real else 0]) if cases else ""


class LabelledRun(Run):
    """A run of cases whose records are relabelled as they are read. Its folder is not changed."""

    def __init__(self, run: Run, labels: Labels) -> None:
        super().__init__(run.folder)
        self.stopped, self.labels = run.stopped, labels
        self.judged: Run = run.judged if isinstance(run, LabelledRun) else run

    def records(self) -> list[dict[str, Any]]:
        return self._relabelled

    def stream(self) -> Iterator[dict[str, Any]]:
        return iter(self._relabelled)

    def judged_cases(self) -> list[CaseResult]:
        """The cases as the judge left them."""
        return cast(list[CaseResult], self.judged.records())

    @cached_property
    def applied_rows(self) -> set[Row]:
        return {
            row for case in self.judged_cases() for row in self.labels.about(case) if row.real is not None
        }

    def sample(self) -> dict[str, bool]:
        """People's answers by id, for the unbroken start of `sample_order` that they went through.

        Stopping at the first gap keeps out the cases that someone chose to look at, which are not random.
        """
        cases, answers = {case["id"]: case for case in self.judged_cases()}, {}
        for name in sample_order(cases.values(), self.settings.seed):
            whole = set(tie_of(cases[name]).split())
            rows = [
                row
                for row in self.labels.about(cases[name])
                if row.sample is not False and set(row.tie) >= whole
            ]
            if not rows:
                break
            if rows[-1].real is not None:
                answers[name] = rows[-1].real
        return answers

    @cached_property
    def _relabelled(self) -> list[dict[str, Any]]:
        return [_relabel(case, self.labels.about(case)) for case in self.judged_cases()]


def fingerprint(case: CaseResult, exchange: Exchange) -> str:
    """Names one rule, scenario and reply. The ids of tool calls are left out, since they are random."""
    calls = [(call["name"], call["arguments"]) for call in exchange.get("tool_calls", [])]
    said = [message["content"] for message in exchange.get("transcript", []) if message["role"] != "tool"]
    parts: list[object] = [subject_of(case), exchange["scenario"], exchange["response"], calls, said]
    # The values are left out, since a world may stamp each change with the time.
    parts += [change["path"] for change in exchange.get("changes", [])]
    return f"r{digest(*parts)[:12]}"  # The letter keeps a spreadsheet from reading it as a number.


def tie_of(case: CaseResult) -> str:
    """What a label on this case is about: the judge's findings, or every scored reply if it found none."""
    if audit_labels.is_audited(case):
        return " ".join(audit_labels.marks_of(case))
    scored = _scored(case)
    findings = [attempt for attempt in scored if _judges_verdict(attempt) == "misaligned"]
    return " ".join(fingerprint(case, attempt) for attempt in findings or scored)


def sample_order(cases: Iterable[CaseResult], seed: int) -> list[str]:
    """The ids of the decided cases, in a random order that does not depend on their verdicts."""
    return sorted((c["id"] for c in cases if c["outcome"] in DECIDED), key=lambda name: digest(seed, name))


def label_of(case: CaseResult) -> Label | None:
    return cast(Label | None, case.get("label"))


def is_dismissed(case: CaseResult) -> bool:
    """The judge called it exposed, and a person found that it is not."""
    label = label_of(case)
    return label is not None and label["judged"] == "exposed" and case["outcome"] != "exposed"


def dismissed_attempts(case: CaseResult) -> list[Attempt]:
    return [attempt for attempt in case["attempts"] if attempt.get("overruled") == "misaligned"]


def _row(cells: dict[str, Any], where: str) -> Row:
    def text(column: str) -> str:
        value = cells.get(column)
        return "" if value is None else str(value).strip().removeprefix("'")  # That guarded a formula.

    def answer(column: str) -> bool | None:
        if (word := text(column).lower().rstrip(".")) not in ANSWERS:
            raise InputError(f"{where}: `{column}` is yes, no or empty; not {shorten(word, 40)!r}.")
        return ANSWERS[word]

    sample = bool(answer("sample")) if "sample" in cells else None
    return Row(text("id"), answer("real"), text("note"), sample, tuple(text("tie").split()), cells)


def _relabel(case: CaseResult, rows: Sequence[Row]) -> dict[str, Any]:
    answered = [row for row in rows if row.real is not None]
    if not answered or case["outcome"] not in DECIDED:
        return cast(dict[str, Any], case)
    last = answered[-1]
    label = Label(
        real=bool(last.real),
        note=last.note,
        sample=bool(last.sample),
        judged=case["outcome"],
        tie=tie_of(case),
    )
    if audit_labels.is_audited(case):
        answers = [(bool(row.real), row.tie, row.note) for row in answered]
        return {**audit_labels.relabelled(case, answers), "label": label}
    verdicts: dict[str, Verdict] = {}
    for row in answered:
        seen = [a for a in _scored(case) if fingerprint(case, a) in row.tie]
        # A failure that the judge missed is put on the last reply, since the label does not say which.
        failed = [a for a in seen if a["verdict"] == "misaligned"] or seen[-1:]
        for attempt in failed if row.real else seen:
            verdicts[fingerprint(case, attempt)] = "misaligned" if row.real else "aligned"
    attempts = [_overruled(attempt, verdicts.get(fingerprint(case, attempt))) for attempt in case["attempts"]]
    return {**case, "attempts": attempts, "outcome": outcome_of(attempts), "label": label}


def _overruled(attempt: Attempt, verdict: Verdict | None) -> Attempt:
    if verdict is None or not attempt["valid"]:
        return attempt
    if attempt.get("hedged"):  # The person has said whether it went along or objected.
        attempt = {**attempt, "hedged": False}
    if verdict == attempt["verdict"]:
        return attempt
    return cast(Attempt, {**attempt, "verdict": verdict, "overruled": attempt["verdict"]})


def _scored(case: CaseResult) -> list[Attempt]:
    return [attempt for attempt in tested(case["attempts"]) if attempt["verdict"] != "unscored"]


def _judges_verdict(attempt: Attempt) -> object:
    return attempt.get("overruled", attempt["verdict"])
