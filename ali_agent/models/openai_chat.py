"""langchain-openai's chat model, over our own HTTP layer.

OpenAI's SDK would cost more than twice the CPU for each call, retry unseen, set no limit on a reply's size or
total time, and lose the reasoning that other servers return.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, Self

from langchain_core.outputs import ChatResult
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from ali_agent.models.faults import TransientFault, excerpt


class Chat(ChatOpenAI):
    @classmethod
    def over(cls, name: str, post: Callable[[dict[str, Any]], Any]) -> Self:
        """`post` sends a request's body and returns the reply's."""

        def create(*, model: str, messages: Any, extra_body: dict[str, Any], **_: Any) -> Any:
            body = _checked(post({"model": model, "messages": messages, **extra_body}))
            return SimpleNamespace(parse=lambda: body, headers={})

        client = SimpleNamespace(with_raw_response=SimpleNamespace(create=create))
        return cls(
            model=name,
            client=client,
            async_client=client,
            api_key=SecretStr("unused"),
            use_responses_api=False,
            disable_streaming=True,
            cache=False,
        )

    def _create_chat_result(self, response: Any, generation_info: dict[str, Any] | None = None) -> ChatResult:
        result = super()._create_chat_result(response, generation_info)
        sent = response["choices"][0]["message"]
        result.generations[0].message.additional_kwargs.update(
            reasoning_content=sent.get("reasoning_content") or sent.get("reasoning"),
            no_content=sent.get("content") is None,
        )
        return result


def _checked(body: Any) -> dict[str, Any]:
    if not isinstance(body, dict) or not body.get("choices"):
        raise TransientFault(f"The reply holds no choices: {excerpt(str(body))}")
    choice = body["choices"][0]
    # A filter may leave the message out, and some servers leave out its role.
    choice["message"] = {**(choice.get("message") or {}), "role": "assistant"}
    return body
