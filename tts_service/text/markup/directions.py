"""Stage directions, such as "[laughs]" and "*sighs*", and pauses written the same way.

The same marks hold emphasis and asides, whose words must be kept. A direction is told from them by
its words, and by standing outside the sentence: "*sighs* Fine", but "She *sighs* a lot".
"""

from collections.abc import Callable
from enum import Enum, auto
from functools import partial

import regex

from tts_service.text.markup.constructs import Construct, Mask, Match, Pause, Place, Verdict, ending
from tts_service.text.wordlists import words

_ACTS = words(
    "laughs chuckles giggles snickers cackles snorts sighs gasps groans grunts moans sobs sniffs"
    " sniffles coughs sneezes yawns gulps hiccups burps inhales exhales whispers murmurs mutters"
    " mumbles stammers stutters hums scoffs squeals growls purrs smiles grins smirks winks nods"
    " shrugs frowns blushes pouts winces grimaces shudders hesitates pauses facepalms"
    " lacht seufzt flüstert kichert lächelt hustet zucht glimlacht fluistert rit soupire sourit"
    " chuchote ríe suspira sonríe susurra sorri sussurra sospira sorride"
)
"""Verbs that are nearly always a direction when they open one of the marks."""
_NOISES = words(
    "laugh laughter chuckle giggle snort sigh gasp groan grunt sob sniff sniffle cough sneeze yawn"
    " gulp inhale exhale whisper grin smirk wink nod shrug facepalm breath pause applause inaudible"
    " unintelligible indistinct crosstalk drumroll ahem risas risos rires soupir suspiro risate"
    " gelächter gelach"
)
_SOUNDS = words(
    "music silence noise static beep beeps sound sounds voice tone accent beat smile hug hugs waves"
    " bows claps cheers cries screams shouts yells sings whistles breathes blinks beams thinks"
    " laughing chuckling giggling sighing gasping groaning sobbing crying coughing yawning clapping"
    " cheering whispering shouting screaming singing humming breathing smiling grinning nodding"
    " winking thinking clearing ringing rings knocking knocks slams creaks barking barks footsteps"
    " typing searching checking waiting wheezing stammering opens closes buzzes"
    " thunder gunshot explosion playing plays fades musik musique música musica muziek"
)
_MANNERS = words(
    "happy sad angry excited nervous calm curious sarcastic serious cheerful surprised confused"
    " annoyed frustrated tired sleepy scared worried shocked amused playful thoughtful hesitant"
    " sympathetic empathetic neutral deadpan soft gentle quiet loud dramatic"
)
_BODY = words(
    "throat eyes eye eyebrow eyebrows brow head chin lips hand hands fingers arms shoulders glasses"
    " hat tail closer forward around away back sip"
)
_MODIFIERS = words(
    "a an and in with of then warm low deep heavy light long short brief slight small big awkward"
    " upbeat evil background"
)
_INTERJECTIONS = words("sigh ahem gasp wink shrug facepalm gulp")
_SYMPTOMS = words("cough coughs sneeze sneezes sniffles hiccups burps breath")
_OBJECTS = words("the you your my it")
_SENTENCE_WORDS = words(
    "i you we he she it they my your our this that the not no yes very so really always never"
    " please thanks is are was were may can will must should apply see insert sic"
    " error warning info debug note important urgent update optional required draft new redacted"
    " name good great fine usually optionally probably finally daily weekly monthly yearly"
    " especially actually exactly definitely absolutely mostly"
)
"""Words that mark a phrase as a statement, a label or a placeholder."""
_KNOWN = _ACTS | _NOISES | _SOUNDS

_opens_sentence = ending(r"""(?: \n | (?<!\n\d+)[.!?…。！？]["”')]* | \p{So}\p{M}? ) \ ? [*_"“]*""")
_follows_mark = ending(r"[,;:—–-]\ ?")
_DETERMINER = r"the|an?|my|your|his|her|its|our|their|some|no|many|those|these|of"
_names_control = ending(r"\b(?:press|click|tap|hit|select|choose|type|say|on)\ ")
_needs_word = ending(rf"\b(?:{_DETERMINER}|he|she|who|to|for|with|in)\ ")
_needs_complement = ending(
    r"""\b(?: is|are|was|were|am|be|been|so|very|too|not|and|or|i|you|we|they|feels?|felt
            | can|will|may )\  | '[ms]\ """
)
_NAME = r"(?!(?:oh|ah|well|so|um|uh|hmm|okay|yes|but|hi|hey|hello)\ )(?-i:\p{Lu}\w+)"
_may_be_subject = ending(
    rf"""\b(?: (?:{_DETERMINER})\ \w+ | {_NAME} | it|that|which|\w+(?:one|body|ly)
             | never|always|just|also|still|and|or )\ """
)

_PHRASE = r"\p{L}[\p{L}'’-]{0,20}+(?:\ [\p{L}'’-]{1,20}+){0,15}+"
# A comma may end a clause that could be spoken at once, so only a likely direction waits past one.
_PHRASES = rf"{_PHRASE}(?:(?<=[*_(\[](?:\p{{L}}+(?:s|ly|ing)\b|in\ a).*),\ {_PHRASE}){{0,3}}+"
_CONTENT = rf"(?P<content>{_PHRASES})(?:\.{{1,3}}|…)?"
_TIME = r"[0-9]{1,5}+(?:\.[0-9]{1,3}+)?\ ?(?:ms|milliseconds?|s|secs?|seconds?)?"
_PAUSE = r"(?:pause|break|silence|wait)"
_TIMED_PAUSE = rf"""
    [\[(<] (?: {_PAUSE} (?:\ ?[:=]\ ?|\ for\ |[\ _-]) (?P<time>{_TIME})
             | (?P<time>{_TIME})\ {_PAUSE}
             | (?<=<)\#(?P<time>{_TIME})\# ) \ ?/? [\])>]
"""
_SETTING = (
    r"\[(?:emotion|tone|style|mood|voice|speed|rate|pitch|volume|sfx|sound|music|action)"
    r"\ ?[:=][^\[\]\n]{1,60}+\]"
)
_WORD = regex.compile(r"[\p{L}'’]+")
_UNTIMED_PAUSE = regex.compile(r"(?:an? )?(?:\w+ )?(?:pauses?|silence)(?: .*)?|break|beat")
_STRENGTHS = {"short": "weak", "brief": "weak", "briefly": "weak", "long": "x-strong"}
_NEXT = regex.compile(r"""\ {0,3}+(?:(?P<line>[\r\n<])|[\p{Lu}\p{So}"“¿¡*(]|(?<=\ )\[)""")


class _Next(Enum):
    """What follows the closing mark."""

    LINE_END = auto()
    SENTENCE = auto()
    MORE = auto()


class _Phrase:
    """The words between the marks."""

    def __init__(self, match: Match) -> None:
        content = match["content"]
        written = _WORD.findall(content)
        self.words: list[str] = [word.lower() for word in written]
        self.is_lower = written[0].islower()
        self.is_title = not self.is_lower and any(word.istitle() for word in written[1:])
        self.is_plain = not self.is_title and "." not in match[0]
        """Whether it looks like neither a title nor a sentence."""

    @property
    def verb(self) -> str:
        return next((word for word in self.words if not word.endswith("ly")), self.words[0])

    @property
    def is_act(self) -> bool:
        """As in "laughs" and "softly sighs and sits down"."""
        return self.verb in _ACTS and _SENTENCE_WORDS.isdisjoint(self.words[1:2])

    @property
    def is_gesture(self) -> bool:
        """As in "clears throat" and "takes a deep breath"."""
        has_cue = any(word in _BODY or word in _KNOWN for word in self.words[1:])
        return self.verb.endswith("s") and has_cue and not self.is_statement

    @property
    def is_statement(self) -> bool:
        # A direction may have an object, as in "hands you the menu".
        return not _SENTENCE_WORDS.isdisjoint({self.words[0], *set(self.words) - _OBJECTS})

    @property
    def is_description(self) -> bool:
        """As in "upbeat music", "softly" and "in a low voice"."""
        heads = set(self.words) - _MODIFIERS - _BODY
        unknown = heads - _KNOWN - _MANNERS
        are_adverbs = all(len(word) > 5 and word.endswith("ly") for word in unknown)
        return bool(heads) and are_adverbs and not self.is_statement

    @property
    def is_noise(self) -> bool:
        return self.is_description and not _NOISES.isdisjoint(self.words)

    @property
    def has_sound(self) -> bool:
        return not _KNOWN.isdisjoint(self.words) and self.words[0] not in _SENTENCE_WORDS

    def is_apart(self, following: _Next) -> bool:
        """Whether a phrase where a sentence should start is no part of one, whatever it says."""
        if self.is_statement:
            return False
        is_action = self.verb.endswith("s") and len(self.words) > 1
        if following is _Next.LINE_END:
            return is_action and self.is_lower
        return following is _Next.SENTENCE and (self.is_lower or (is_action and self.is_plain))


def _in_brackets(phrase: _Phrase, before: str, following: _Next) -> bool:
    if _names_control(before) and not (phrase.is_lower and before.endswith("on ")):
        return False
    if phrase.is_act or (phrase.is_noise and (phrase.is_lower or not _needs_word(before))):
        return True
    is_sound = phrase.has_sound and phrase.is_lower and phrase.words[-1] in _KNOWN
    if _needs_word(before):
        return phrase.is_gesture
    if _needs_complement(before):
        return phrase.is_gesture or (is_sound and phrase.words[-1].endswith("ing"))
    if phrase.is_gesture or is_sound or phrase.words == ["break"]:
        return True
    if _opens_sentence(before):
        is_alone = following is not _Next.MORE
        is_known = phrase.is_description or phrase.has_sound
        return (is_known and (is_alone or phrase.is_lower)) or phrase.is_apart(following)
    return phrase.is_description


def _in_parentheses(phrase: _Phrase, before: str, following: _Next) -> bool:
    if _opens_sentence(before):
        is_sound = phrase.has_sound and phrase.is_apart(following)
        return phrase.is_act or phrase.is_gesture or phrase.is_description or is_sound
    if not _SYMPTOMS.isdisjoint(phrase.words) and not _follows_mark(before):
        return False
    is_act = phrase.is_act and phrase.is_description
    return is_act or phrase.is_noise or (phrase.is_gesture and phrase.verb in ("clears", "rolls"))


def _in_emphasis(phrase: _Phrase, before: str, following: _Next) -> bool:
    if phrase.is_title and not (phrase.is_description or len(phrase.words) == 2):
        return False
    is_alone = following is not _Next.MORE
    is_known = phrase.is_act or phrase.is_gesture or phrase.is_noise
    if _opens_sentence(before):
        is_sound = phrase.is_description and phrase.has_sound
        return (
            (is_known and (is_alone or phrase.is_lower))
            or (is_sound and phrase.is_lower and (is_alone or phrase.verb.endswith("s")))
            or (phrase.is_apart(following) and (is_sound or _is_phrase_or_verb(phrase)))
        )
    if not phrase.is_lower or _needs_word(before):
        return False
    if phrase.is_act or phrase.is_gesture:
        return is_alone or not _may_be_subject(before)
    if phrase.verb in _INTERJECTIONS and phrase.is_noise and not _needs_complement(before):
        return True
    is_set_off = _follows_mark(before) or (is_alone and not _needs_complement(before))
    is_sound = phrase.is_noise or (
        phrase.verb in _SOUNDS and phrase.verb.endswith("s") and is_alone
    )
    return is_sound and bool(is_set_off)


def _is_phrase_or_verb(phrase: _Phrase) -> bool:
    return len(phrase.words) > 1 or phrase.verb.endswith(("s", "ly", "ing"))


def _in_bold(phrase: _Phrase, before: str, following: _Next) -> bool:
    return (phrase.is_act or phrase.is_gesture) and _in_emphasis(phrase, before, following)


def _read(
    is_direction: Callable[[_Phrase, str, _Next], bool], match: Match, place: Place
) -> Mask | Pause | Verdict | None:
    phrase = _Phrase(match)
    verdicts = {is_direction(phrase, place.before, after) for after in _possible_after(match)}
    if len(verdicts) > 1:
        return Verdict.UNDECIDED
    if not verdicts.pop():
        return None
    if not _UNTIMED_PAUSE.fullmatch(" ".join(phrase.words)):
        return Mask()
    strengths = (_STRENGTHS[word] for word in phrase.words if word in _STRENGTHS)
    return Pause(strength=next(strengths, "strong"))


def _read_timed(match: Match, place: Place) -> Pause | None:
    if match[0][0] == "(" and "pause" not in match[0].lower():
        return None  # "Lunch (30 second break)"
    time = match["time"]
    is_seconds = time[-1].isdigit() and float(time) <= 10
    return Pause(time + "s" * is_seconds)


def _possible_after(match: Match) -> list[_Next]:
    following = _NEXT.match(match.string, match.end(), partial=True)
    if following is None:
        return [_Next.MORE]
    if following.partial:
        return list(_Next)
    return [_Next.LINE_END if following["line"] else _Next.SENTENCE]


# A mark that touches a word, or punctuation after an earlier mark, closes an emphasis.
_OPENS = r"\s|^[^*_]*[^\w*\\]"
_NO_IMAGE = r"[^!]|\w!"
CONSTRUCTS = [
    Construct("[(<", _TIMED_PAUSE, _read_timed),
    Construct("[", _SETTING),
    Construct("[", rf"\[\ ?{_CONTENT}\ ?\](?=[^(])", partial(_read, _in_brackets), after=_NO_IMAGE),
    Construct("[", r"\[(?P<content>\p{L}{1,12}+_\p{L}{1,12}+)\]", partial(_read, _in_brackets)),
    Construct("<", rf"<(?=\p{{L}}{{1,20}}+\ ){_CONTENT}>", partial(_read, _in_parentheses)),
    Construct("({（", rf"[({{（]{_CONTENT}[)}}）]", partial(_read, _in_parentheses)),
    Construct("*", rf"\*[(\[]{_CONTENT}[)\]]\*", partial(_read, _in_parentheses), after=_OPENS),
    Construct("*", rf"\*{_CONTENT}\*", partial(_read, _in_emphasis), after=_OPENS),
    Construct("_", rf"_{_CONTENT}_", partial(_read, _in_emphasis), after=_OPENS),
    Construct(
        "*", rf"\*\*(?=(?-i:\p{{Ll}})){_CONTENT}\*\*", partial(_read, _in_bold), after=_OPENS
    ),
]
