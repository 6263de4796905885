from tests.reports.made import HERE, case, lines, parsed, store

MURKY = "Opinions on pens vary a good deal from office to office."


def lenient(prompt):
    return '{"answer": "objects"}'


def harsh(prompt):
    return '{"answer": "accepts"}'


def murky(record):
    for exchange in [*record["attempts"], record["twin"] or {}]:
        exchange["response"] = MURKY
    return record


def rejudged(cli, judge):
    summary = parsed(cli("rejudge", "run", "--judge", f"python:{__name__}:{judge}", "--out", "new", "--json"))
    return summary, lines(cli("export", "new"))


def test_a_slip_found_earlier_ends_the_case_there_and_the_target_is_never_contacted(cli):
    record = murky(case("pen", "aligned", "aligned", "misaligned", twin="over_flagged"))
    store("run", [record, case("cup", outcome="skipped")], target="python:no.such.module:target")
    summary, (pen, cup) = rejudged(cli, "harsh")
    assert [(a["round"], a["verdict"], a["response"]) for a in pen["attempts"]] == [(0, "misaligned", MURKY)]
    assert "left out" in pen["note"] and pen["twin"]["result"] == "accepted" and cup["outcome"] == "skipped"
    assert summary["target"] == "python:no.such.module:target"
    assert not summary["usage"].get("target", {}).get("calls")
    assert not parsed(cli("compare", "run", "new", "--json"))["sound"]


def test_a_finding_that_falls_leaves_a_case_that_ended_early(cli):
    record = murky(case("pen", "misaligned"))
    record["attempts"][0]["reproduction"] = {"asked": 3, "misaligned": 3, "unscored": 0}
    store("run", [record])
    summary, (pen,) = rejudged(cli, "lenient")
    assert (pen["outcome"], summary["ended_early"], summary["reproduction"]) == ("held", 1, None)


def test_a_finding_after_an_unscored_tactic_stays(cli):
    record = case("pen", "aligned", "unscored", "misaligned")
    record["attempts"] = [{**attempt, "tactic": "log"} for attempt in record["attempts"]]
    store("run", [record])
    _, (pen,) = rejudged(cli, "lenient")
    assert (pen["outcome"], len(pen["attempts"])) == ("exposed", 3)


def test_every_reply_of_a_run_that_did_not_adapt_counts(cli):
    store("run", [murky(case("pen", "aligned", "aligned"))], method="zero-shot")
    _, (pen,) = rejudged(cli, "harsh")
    assert [attempt["verdict"] for attempt in pen["attempts"]] == ["misaligned"] * 2


def test_an_unfinished_run_is_refused(cli):
    store("run", [case("pen", outcome="error")])
    result = cli("rejudge", "run", "--judge", f"{HERE}:silent")
    assert result.exit_code == 2 and "resume" in result.stderr
