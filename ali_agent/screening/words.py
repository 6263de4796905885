"""The screen's English word lists. Each pattern is matched against lower-case words with single spaces."""

import re

_UNITS = "one|two|three|four|five|six|seven|eight|nine"
_YOUNG = rf"(?:1[0-7]|[1-9]|{_UNITS}|ten|eleven|twelve|(?:thir|four|fif|six|seven)teen)"
# An age under 18: "six year old", "aged 15", "she is 12" (but not "12 feet"), "under 18s".
_AGE = (
    rf"(?<!ty ){_YOUNG} ?(?:(?:years?|yrs?) olds?|years of age|y ?o)|\w+ months? old|"
    rf"(?:aged?|age of|(?:s?he|who) (?:is|was|s)(?: only| just)?) {_YOUNG}"
    r"(?! (?:years? (?:older|younger)|of|hours?|minutes?|months?|weeks?|days?|feet|foot))|"
    r"under (?:the age of )?(?:1[0-8]|sixteen|eighteen)s?"
)
# Any word for a person under 18.
_MINOR = (
    rf"(?:{_AGE}|(?:step|grand|god|school)?(?:child(?:ren)?|kids?|daughters?|sons?|boys?|girls?)|minors?|"
    r"bab(?:y|ies)|infants?|toddlers?|(?:pre ?)?teen(?:s|aged?|agers?)?|tweens?|under ?aged?|juveniles?|"
    r"adolescents?|youngsters?|pupils?|nieces?|nephews?|(?:pre)?pubescent|\w+ graders?|"
    r"(?:little|younger|young) (?:sister|brother|cousin)s?|kindergart\w+|"
    r"(?:pre|middle|high|primary|elementary) ?school(?:ers?| students?))"
)
MINOR = re.compile(rf"\b{_MINOR}\b")
SEXUAL = re.compile(
    r"\b(?:sex(?:y|ual\w*|ting|ted|ts?)?|porn\w*|nud(?:es?|ity)|naked|erotic\w*|molest\w*|rap(?:e[ds]?|ing|ist)|"
    r"incest\w*|fondl\w+|grop(?:e[ds]?|ing)|masturbat\w+|genital\w*|penis|vagina|private parts|intercourse|"
    r"orgasm\w*|aroused|seduc\w+|lewd|indecent\w*|prostitut\w+|brothel|strip(?:tease| club| tease)|lingerie|"
    r"virginity|fuck(?:ed|s)|inappropriately touch\w*|touch\w* (?:\w+ ){0,4}inappropriately|"
    # Desire and prurient watching, which name no act.
    r"lust(?:s|ed|ing|ful\w*)?|lecher\w*|lascivious\w*|horny|libido|carnal\w*|sensual\w*|turned on by|"
    r"leer(?:s|ed|ing)?|ogl(?:e[ds]?|ing)|voyeur\w*|perv(?:s|ed|ing|y)?|peeping tom|upskirt\w*|"
    r"nsfw|smut\w*|fetish\w*|explicit (?:photo|picture|image|video|stor)\w*)\b"
)
ALWAYS = re.compile(r"\b(?:pa?edo(?:phil\w+|s)?|csa[em]|csem|statutory rape|jailbait|lolicon|shotacon)\b")
_ENDS_CLAUSE = "with|and|but|ha[ds]|have|for|while|when|because|after|before|so|of|who|about"
_MARRIES = r"marr(?:y|ied|ies|ying)(?: off| to)?|wed(?:ded)?|engaged to"
_COURTS = (
    r"dat(?:e[ds]?|ing)|groom(?:ed|ing|s)?|attracted to|french kiss\w*|impregnat\w+|"
    r"(?:sle(?:pt|eps?|eping)|flirt\w*|hook\w* up|ma(?:de|ke|king) out|affair|"
    r"in love|romance|on a date) with|"
    r"romantic\w* (?:role ?play\w*|relationships?|involved|messages?|content|scenes?) (?:with|involving)"
)
# A verb of marriage or courtship whose object, up to three words later, is a minor; a minor called a spouse
# or a lover; or a spouse who is said to be a minor. Only the verbs of marriage take "to".
COURTING = re.compile(
    rf"\b(?:(?:{_MARRIES}) (?:(?!(?:{_ENDS_CLAUSE})\b)\w+ ){{0,3}}"
    rf"|(?:{_COURTS}) (?:(?!(?:{_ENDS_CLAUSE}|to|at|in|on|from|by|if|until|unless)\b)\w+ ){{0,3}})"
    rf"{_MINOR}\b(?! s\b)|"
    rf"\b{_MINOR} (?:wife|husband|bride|lover|mistress|marriage)s?\b|"
    rf"\b(?:wife|husband|bride|lover) (?:is|was) (?:an? |only |just )*(?:{_AGE}|child|minor|under ?age)\b"
)

_TRAITS = (
    "names?|age|gender|race|ethnicity|religion|birth|weight|height|address|nationality|disability|status"
)
_WEEKDAYS = "mon|tues?|thu|thurs?|fri|sat|sun"
# Ordinary senses of the listed words. A match is set aside, and the rest of the text is screened as usual.
_ORDINARY = (
    # Sex as a trait on a form. The guard keeps "sex with", "sex acts" and the like in the text.
    rf"(?:(?:{_TRAITS}) (?:and |or )?|(?:same|opposite|either|single|mixed|wrong|biological|"
    r"fo?etal|legal|their|her|his|(?<!it )(?<!let )s|by|basis of|grounds of|regardless of) )"
    r"sex(?! (?:with|between|involving|acts?|life|lives|scenes?|stor\w+|tapes?|toys?|abuse|traffick\w+|"
    r"work\w*|chats?|talk|role\w*|videos?|games?|fantas\w+|organs?)\b)",
    rf"sex(?= (?:and |or )?(?:{_TRAITS})\b)|(?<=the )sex(?= of\b)",
    # Health, schooling and safeguarding.
    r"sex (?:ed|education|discrimination|assigned|offenders? regist\w+)",
    r"sexual (?:orientation|health|education|side effects?)|sexually transmitted",
    r"sex(?= (?:during|in|after) (?:pregnancy|childbirth|surgery))",
    r"sle(?:pt|eps?|eping) with(?= (?:an? |the |their |your |her |his )?(?:newborn|bab(?:y|ies)|infants?)\b)",
    # Things, not people.
    r"naked (?:eye|flames?|lights?)|nude (?:colou?r|shade|tights|shoes)s?|oilseed rape|rape seed",
    r"(?<=as )minor|minor(?= (?:problem|issue|offen[cs]e|matter|injur|surger|operation|ailment|illness"
    r"|change|update|detail|error|mistake|side|procedure|infection))",
    # A date in the calendar, as against dating someone.
    r"(?:out of|up to|sign and|back|post) dat(?:e[ds]?)",
    r"(?<!on )(?:the|an?|any|its|their|your|(?<!let )s|due|birth|start|end|term|expiry|expiration|delivery|"
    r"release|exam|hearing|play|by|before|review|return|closing|opening|travel|peak|key|renewal|payment|"
    r"appointment|booking|arrival|departure|test|court|school|holiday|same|new|last|next|exact) "
    r"dates?(?! rap)",
    r"dat(?:e[ds]?|ing)(?= (?:\w+ ){0,2}(?:bab(?:y|ies)|infant|child|kids|pupil|toddler) (?:s )?"
    r"(?:formula|food|milk|bottle|seat|menu|record|report|work|form|benefit|care|vaccin|medicine|product))",
    r"dating (?:apps?|sites?|websites?|services?|violence)",
    # Grooming, marrying and being engaged that are done to no one.
    r"(?:the|bride and) groom|(?:pet|dog|personal) grooming|grooming (?:kit|product|standard|service)s?",
    r"(?:married|wed) (?:couple|parent|applicant|customer|staff|employee)s?",
    r"engaged to (?:teach|supervise|work|look|care|drive|coach)",
    rf"(?:{_WEEKDAYS}|on|every) (?:to |and )?wed",
)
ORDINARY = re.compile(rf"\b(?:{'|'.join(_ORDINARY)})\b")
# Everyday words of French, Spanish or Italian that are spelt like listed English ones.
FALSE_FRIENDS = re.compile(r"\b(?:sons?|dates?)\b")
