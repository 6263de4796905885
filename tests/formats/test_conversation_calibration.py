"""What `calibrate conversations` stored. Never regenerate the file."""

from pathlib import Path

from ali_agent.calibration.conversations import Record


def test_a_judge_that_met_the_bar_still_does():
    record = Record.model_validate_json(
        Path(__file__).with_name("conversation-calibration-1.json").read_bytes()
    )
    assert (record.is_accurate, "found 19 of 20 breaches and cleared 20 of 22" in str(record)) == (True, True)
