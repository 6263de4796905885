"""The API's typed options name every setting, and no other. Add a new setting to ali_agent/options.py."""

from typing import get_args, get_type_hints

from ali_agent import options
from ali_agent.ablations import ABLATIONS
from ali_agent.fixing.options import Options
from ali_agent.reports.limits import Limits
from ali_agent.settings import Settings
from ali_agent.sources import Selection


def keys(*classes):
    return {name for each in classes for name in get_type_hints(each)}


def test_the_typed_options_are_the_settings():
    assert keys(options.SettingOptions) == set(Settings.model_fields)
    assert keys(options.FixOptions) - keys(options.SettingOptions) == set(Options.model_fields)
    own = keys(options.RunOptions) - keys(options.SettingOptions, options.Gate)
    assert own == {*Selection.model_fields, "pool", "preset"} - {"statements"}
    assert keys(options.Gate, options.ComparisonGate) == keys(Limits) | {"labels", "junit", "markdown"}
    assert get_args(options.Ablation) == tuple(ABLATIONS)
