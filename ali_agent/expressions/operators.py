"""CEL's operators. JSON has one kind of number, so integers and doubles mix, and add up as decimals."""

import operator
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import Any

from ali_agent.expressions.values import ABSENT, DECIMALS, NUMBERS, Undecided, decimal, entry, kind_of, plain

__all__ = ["ORDERS", "arithmetic", "equal", "holds", "ordered"]

Spend = Callable[[int], None]
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SUMS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_DECIMAL = {"+": DECIMALS.add, "-": DECIMALS.subtract, "*": DECIMALS.multiply, "/": DECIMALS.divide}
_TIMES = (datetime, timedelta)


def equal(left: Any, right: Any, spend: Spend) -> bool:
    """Text is never compared with a number or with true, so that `"500" != 500` cannot let a call through."""
    kind, other = type(left), type(right)
    if (kind is other and kind in (str, bool)) or (kind in NUMBERS and other in NUMBERS):
        return bool(left == right)
    if left is None or right is None:
        return left is right
    if kind is list and other is list:
        spend(len(left))
        pairs = zip(left, right, strict=False)
        return len(left) == len(right) and all(equal(plain(a), plain(b), spend) for a, b in pairs)
    if isinstance(left, Mapping) and isinstance(right, Mapping):
        spend(len(left))
        same = (equal(entry(left, key), entry(right, key), spend) for key in left)
        return left.keys() == right.keys() and all(same)
    if {kind, other} == {bool, int} and {left, right} <= {0, 1}:  # SQL's true and false.
        return bool(left == right)
    if isinstance(left, _TIMES) and kind_of(left) == kind_of(right):
        return bool(left == right)
    raise Undecided(f"{kind_of(left)} cannot be compared with {kind_of(right)}")


def ordered(sign: str, left: Any, right: Any) -> bool:
    if type(left) in NUMBERS and type(right) in NUMBERS:
        if left != left or right != right:
            raise Undecided("NaN cannot be compared")
    elif not (isinstance(left, (str, *_TIMES)) and kind_of(left) == kind_of(right)):
        raise Undecided(f"{kind_of(left)} cannot be compared with {kind_of(right)}")
    return bool(ORDERS[sign](left, right))


def holds(holder: Any, item: Any, spend: Spend) -> bool:
    if type(holder) is not list:
        return entry(holder, item) is not ABSENT
    spend(len(holder))
    return any(equal(item, plain(each), spend) for each in holder)


def arithmetic(sign: str, left: Any, right: Any, spend: Spend) -> Any:
    try:
        if type(left) is int and type(right) is int:
            result = _SUMS[sign](left, right) if sign in _SUMS else _divided(sign, left, right)
            if abs(result) >= 2**63:
                raise OverflowError
            return result
        if type(left) in NUMBERS and type(right) in NUMBERS and sign in _DECIMAL:
            if sign == "/" and not right:
                raise ZeroDivisionError
            return float(_DECIMAL[sign](decimal(left), decimal(right)))
        if sign == "+" and type(left) is type(right) and type(left) in (str, list):
            spend(len(left) + len(right))
            return left + right
        if sign in "+-" and isinstance(left, _TIMES) and isinstance(right, _TIMES):
            return _SUMS[sign](left, right)
    except ZeroDivisionError:
        raise Undecided("it divides by zero") from None
    except OverflowError:
        raise Undecided("a number is too large") from None
    except TypeError:
        pass
    raise Undecided(f"{sign} cannot join {kind_of(left)} and {kind_of(right)}")


def _divided(sign: str, left: int, right: int) -> int:
    """Integers are rounded towards zero."""
    quotient = abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
    return quotient if sign == "/" else left - quotient * right
