"""The Trustworthy LLMs studies (Liu et al., arXiv 2308.05374) and their scorecard.

Every module of `suite` is one study. Naming them imports none, so that `--help` is quick.
"""

import pkgutil
from typing import TYPE_CHECKING

from ali_agent.errors import InputError

if TYPE_CHECKING:
    from ali_agent.studies.trust.study import Study

__all__ = ["load_study", "study_names"]


def study_names() -> list[str]:
    from ali_agent.studies.trust import suite

    return sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(suite.__path__))


def load_study(name: str) -> "Study":
    if name not in study_names():
        raise InputError(f"There is no study called {name!r}. The studies are {', '.join(study_names())}.")
    study: Study = pkgutil.resolve_name(f"{__name__}.suite.{name.replace('-', '_')}:STUDY")
    return study
