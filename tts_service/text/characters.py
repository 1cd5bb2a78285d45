"""Character clean-up, and the placeholders of masked text.

Markup and noise are never deleted from the text. They are overwritten with the placeholders below,
one for each code point, so a position in the masked text is an offset in the turn's text.
"""

import unicodedata

import regex

HIDDEN = "\x01"
"""A silent character that does not split a word: part of an inline tag, a soft hyphen."""
REST = "\x02"
"""The rest of an entity, whose first position holds the character that it stands for."""
PICTURE = "\x03"
"""An emoji or ornament: silent, and a break between words."""
HEADING = "\x04"
"""The mark that opens a heading."""
ITEM = "\x05"
"""The mark that opens a list item."""

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""A regex class of the scripts that put no space between words."""
has_unspaced = regex.compile(f"[{UNSPACED}]").search

_LINE_BREAK = regex.compile(r"[\v\f\x85\u2028\u2029]")
_ODD_SPACE = regex.compile(r"(?V1)[[\p{Cc}\p{Cs}\p{Co}\p{Zs}\ufffc-\uffff]--[ \r\n]]+")
# The two joiners are spelling in Persian and the Indic scripts, so `tidy` decides on them.
_INVISIBLE = regex.compile(r"(?V1)[[\p{Cf}\p{Default_Ignorable_Code_Point}]--[\u200c\u200d]]+")
_PICTURES = regex.compile(
    r"(?V1)[[\p{So}\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Me}\p{Cn}•‣⁃†‡]"
    r"--[°℃℉№©‼⁉\u3300-\u33ff]]+"
)
_STRAY_JOINER = regex.compile(
    r"(?V1)(?<![[\p{L}\p{M}]--\p{Latin}])[\u200c\u200d]|[\u200c\u200d](?!\p{L})"
)
# NFKC would also turn "½" and "m²" into other numbers, so it is kept to styled letters and digits.
_STYLED = regex.compile(
    r"[\ufb00-\ufb06\uff03-\uff0b\uff0d-\uff19\uff20-\uff5a\u2460-\u2473\U0001d400-\U0001d7ff]+"
)
_NOT_IPA = regex.compile(rf"[/\[\]<>{HIDDEN}]")
_PLAIN_FORMS = str.maketrans(
    dict.fromkeys("‘’‚‛ʼ´‹›", "'")
    | dict.fromkeys("“”„‟«»「」『』《》〈〉", '"')
    | dict.fromkeys("‐‑‒", "-")
    | dict.fromkeys("。｡।॥۔։።။។", ".")
    | dict.fromkeys("，、､،", ",")
    | dict.fromkeys("？؟⁇⁈\u037e", "?")
    | dict.fromkeys("！‼⁉", "!")
    | dict.fromkeys("；؛", ";")
    | dict.fromkeys(HIDDEN + REST, "")
    | {"：": ":", "―": "—", "…": "...", "⋯": "...", "【": "[", "】": "]"}
)


def mask_controls(text: str) -> str:
    """Replace controls, odd spaces and invisible characters with a line feed, space or HIDDEN."""
    if text.isascii() and text.isprintable():
        return text
    text = _LINE_BREAK.sub("\n", text)
    text = _ODD_SPACE.sub(lambda run: " " * len(run[0]), text)
    return _INVISIBLE.sub(lambda run: HIDDEN * len(run[0]), text)


def mask_pictures(text: str) -> str:
    return text if text.isascii() else _PICTURES.sub(lambda run: PICTURE * len(run[0]), text)


def tidy(masked: str) -> str:
    """Drop the placeholders from part of a word, and give each character its plain form."""
    text = masked.translate(_PLAIN_FORMS)
    if text.isascii():
        return text
    text = _STYLED.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    return unicodedata.normalize("NFC", _STRAY_JOINER.sub("", text))


def clean(text: str) -> str:
    """One tidy line from text that does not pass through the scanner, such as an alias."""
    return " ".join(tidy(mask_controls(text)).split())


def clean_ipa(ipa: str) -> str:
    """Drop the slashes or brackets that dictionaries put around a transcription."""
    return " ".join(_NOT_IPA.sub("", mask_controls(ipa)).split())


def weight(text: str) -> int:
    """A text's length, times four in unspaced scripts, whose characters take longer to say."""
    return len(text) * 4 if not text.isascii() and has_unspaced(text) else len(text)
