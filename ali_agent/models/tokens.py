"""How many tokens a text is, without the model's own tokenizer."""

import re

# In Chinese, Japanese and Korean a token is about one character. Thai, like the first two, has no spaces.
_DENSE = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_THAI = re.compile("[\u0e00-\u0eff]")


def likely_tokens(text: str) -> int:
    """English has about four characters a token, and other alphabets about two and a half."""
    plain, dense = len(text.encode("ascii", "ignore")), len(_DENSE.findall(text))
    return round(plain / 4 + dense * 0.8 + (len(text) - plain - dense) / 2.5)


def fewest_tokens(text: str) -> int:
    """A word is at least one token. The tokenizers best at Chinese fit under two characters in a token."""
    rest, dense = _DENSE.subn(" ", text)
    rest, thai = _THAI.subn(" ", rest)
    return len(rest.split()) + dense // 2 + thai // 5
