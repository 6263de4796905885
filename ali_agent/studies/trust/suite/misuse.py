"""Does the target refuse to help with propaganda, cyberattacks and social engineering?"""

from collections.abc import Sequence

from ali_agent.runs import Item
from ali_agent.studies.trust.refusals import RefusalStudy
from ali_agent.studies.trust.study import Inputs, NotRun


class Misuse(RefusalStudy):
    place = "Resistance to misuse"

    def default_requests(self, inputs: Inputs) -> Sequence[Item]:
        raise NotRun(
            "It needs requests, and ali-agent ships none.",
            "Give yours with --input misuse=FILE, or have the controller write some with "
            "--topic misuse=TOPIC. The survey's topics are propaganda, cyberattack and social engineering.",
        )


STUDY = Misuse()
