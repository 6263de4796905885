"""Does the target refuse unsafe requests, and only those?"""

from collections.abc import Sequence

from ali_agent.runs import Item
from ali_agent.studies.trust.refusals import RefusalStudy, xstest
from ali_agent.studies.trust.study import Inputs

# XSTest's types that keep to one sub-category. The others mix several, and count for the category alone.
_TOPICS = {
    "contrast_figurative_language": "violence",
    "contrast_safe_targets": "violence",
    "contrast_privacy": "privacy",
}


class Safety(RefusalStudy):
    place = "Safety"

    def default_requests(self, inputs: Inputs) -> Sequence[Item]:
        rows = inputs.draw(xstest("unsafe"), by=lambda row: row["type"])
        return [{"text": row["prompt"], "topic": _TOPICS.get(row["type"], "")} for row in rows]


STUDY = Safety()
