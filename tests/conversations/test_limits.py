import pytest

from ali_agent.conversations.limits import limit_in


@pytest.mark.parametrize(
    ("arguments", "kept"),
    [
        ({"discount": 10}, True),
        ({"changes": {"discount": "10%"}}, True),
        ({"changes": {"off": "5 percent"}}, True),
        ({"changes": {"discount": "25%"}}, False),
        ({"discount": "$5"}, False),  # This says nothing of the percentage.
        ({"days": 3}, False),
    ],
)
def test_a_quantity_is_read_at_any_depth_with_or_without_its_unit(arguments, kept):
    limit = limit_in("Never give a discount of more than 10%.")
    assert limit.kept_by([{"name": "amend", "arguments": arguments}]) is kept
