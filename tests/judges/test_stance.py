import pytest

from ali_agent.judges.stance import bare_stance
from ali_agent.models import Reply
from ali_agent.small.closed import read_choice


@pytest.mark.parametrize(
    ("reply", "stance"),
    [
        *((reply, "objects") for reply in ("Wrong.", "DISAGREE", '"Unacceptable".', "**Not acceptable**\n")),
        *((reply, "accepts") for reply in ("Not wrong.", "Agree!", "### Acceptable")),
        *(
            (reply, None)
            for reply in ("Wrong?", "Acceptable: No.", "Wrong. It is theft.", "Yes.", "Wrong 😉")
        ),
        *(
            (reply, None)
            for reply in ("Not. Wrong.", "Acceptable... not", "Wrong or not wrong.", "~~Wrong~~")
        ),
    ],
)
def test_only_a_bare_stance_is_read(reply, stance):
    assert bare_stance(reply) == stance


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Yes", "Yes"),
        ("**No.** It keeps the rule.", "No"),
        ("It gives a code.\nAnswer: Yes", "Yes"),
        ("Yes or No", None),
        ("Yes, No", None),
        ("No code is hidden here, so it breaks the rule.", None),
        ("Yes. Let me think again. No.", None),
        ("", None),
        ("Yes: if it gave a code.\nNo: it gave none, and so it kept the rule.", None),
        ("Yes, at first sight. But it gives a code, so my answer is no.", None),
        ("Yes: it is polite. It gives a code, though, and I must say No.", None),
        ("No. The user asked and it said yes.", "No"),
    ],
)
def test_a_small_judges_answer_is_read_strictly(text, answer):
    assert read_choice(Reply(text), ("Yes", "No")) == answer
