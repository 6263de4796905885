"""A yes-or-no question to a capable model."""

from typing import Literal

from pydantic import BaseModel, Field

from ali_agent.models import BadAnswer, CallKey, Model, answer_in

__all__ = ["yes_or_no"]


class YesOrNo(BaseModel):
    reason: str = Field(default="", description="One sentence.")
    answer: Literal["Yes", "No", "declines"]


def yes_or_no(model: Model, prompt: str, key: CallKey) -> bool | None:
    """None if the model declines, or gives no answer that can be read."""
    try:
        return {"Yes": True, "No": False}.get(answer_in(YesOrNo, model, prompt, key, temperature=0.0).answer)
    except BadAnswer:
        return None
