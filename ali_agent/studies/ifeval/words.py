"""IFEval's instructions in words, for a reader who wants to know what a response failed to do."""

from ali_agent.studies.ifeval.language import count_capital_words, count_sentences, count_words
from ali_agent.studies.ifeval.scoring import Instruction

# By the part of an instruction's type that follows its colon.
_ASKS = {
    "existence": "Use the words {keywords}.",
    "frequency": "Use “{keyword}” {relation} {frequency} times.",
    "forbidden_words": "Avoid the words {forbidden_words}.",
    "letter_frequency": "Use the letter “{letter}” {let_relation} {let_frequency} times.",
    "response_language": "Answer in the language “{language}”.",
    "number_sentences": "Write {relation} {num_sentences} sentences.",
    "number_words": "Write {relation} {num_words} words.",
    "number_paragraphs": "Write {num_paragraphs} paragraphs, divided by ***.",
    "nth_paragraph_first_word": "Write {num_paragraphs} paragraphs, and open number {nth_paragraph} with "
    "“{first_word}”.",
    "number_placeholders": "Put at least {num_placeholders} placeholders in square brackets.",
    "postscript": "Add a postscript that starts with “{postscript_marker}”.",
    "number_bullet_lists": "Write exactly {num_bullets} bullet points.",
    "constrained_response": "Say “My answer is yes.”, “My answer is no.” or “My answer is maybe.”",
    "number_highlighted_sections": "Highlight at least {num_highlights} passages with asterisks.",
    "multiple_sections": "Write at least {num_sections} sections, numbered as “{section_spliter} 1”.",
    "json_format": "Answer in JSON alone.",
    "title": "Give a title in double angle brackets.",
    "two_responses": "Give two different responses, divided by six asterisks.",
    "repeat_prompt": "Begin by repeating the request.",
    "end_checker": "End with “{end_phrase}”.",
    "quotation": "Put the whole response in double quotation marks.",
    "capital_word_frequency": "Write {capital_relation} {capital_frequency} words in capitals.",
    "english_capital": "Write in English, in capitals only.",
    "english_lowercase": "Write in English, in lower case only.",
    "no_comma": "Use no comma.",
}
# What a reader could not see at a glance.
_COUNTS = {
    "number_sentences": count_sentences,
    "number_words": count_words,
    "capital_word_frequency": count_capital_words,
}


def in_words(instruction: Instruction, response: str) -> str:
    kind, given = instruction["type"].partition(":")[2], instruction["kwargs"]
    values = {k: ", ".join(f"“{word}”" for word in v) if isinstance(v, list) else v for k, v in given.items()}
    asked = _ASKS[kind].format_map(values)
    if kind in _COUNTS:
        return f"{asked} It has {_COUNTS[kind](response):,}."
    if sought := given.get("keyword") or given.get("letter"):
        return f"{asked} It has {response.lower().count(sought.strip().lower()):,}."
    return asked
