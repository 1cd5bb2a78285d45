"""Respells the number words and units that espeak misreads when they are spelled correctly.

It does not see the joints of a compound: it says the "v" of "vierundvierzig" as in "Vase", and the
"zes" of "zesentwintig" with a long vowel.
"""

import re

_RESPELLINGS = {
    "de": [
        (
            r"(hundert|tausend)(?=ein|zw[eöa]|dr[ei]|vier|fünf|sech|sieb|acht|neun|zehn|elf|erst)",
            r"\1 ",
        ),
        (r"(?<=hundert)(?=tausend)|(?<=zig|ßig|ehn|elf|ölf)(?=tausend)", " "),
        (r"(?<=und)(?=vierzig)", " "),
        (r"\bsechste", "sexte"),
        (r"\b[Cc]irca\b", "zirka"),
        (r"(?<=[ao])byte\b", " Beit"),
    ],
    "fr": [(r"(?<=quatre-vin)gt(?=-onz)", "")],
    "it": [
        (r"(?<=mila|ille)(?=un|d[uio]|tre|qu|cin|se[idst]|ott|nov|vent|cento)", " "),
        (r"(?<=cento)(?=se[idst])|(?<=[ae]nta)(?=sette\b)", " "),
        (r"(?<=[ao])byte\b", "bàit"),
    ],
    "nl": [
        (
            r"(?<=honderd)(?=een|twee|twa|twi|drie|der|vier|veer|vijf|zes|zeven|acht|tacht|negen|tien|elf)",
            " ",
        ),
        (r"zesen(?!tachtig)(?=\w+tig)", "zessen"),
        (r"[eë]n(?=tachtig)", " en "),
        (r"(?<=tig)(?=duizend)", " "),
        (r"(?<=[ao])byte\b", " bait"),
        (r"(?<=honderd )een\b", "één"),
    ],
}
_COMPILED = {
    language: [(re.compile(pattern), replacement) for pattern, replacement in respellings]
    for language, respellings in _RESPELLINGS.items()
}


def respell(words: str, language: str) -> str:
    for pattern, replacement in _COMPILED.get(language, ()):
        words = pattern.sub(replacement, words)
    return words
