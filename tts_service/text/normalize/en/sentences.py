"""Where English sentences end: its abbreviations, and the contexts that settle doubtful ones."""

from collections.abc import Sequence
from functools import partial

from tts_service.text.segment.boundaries import (
    BoundaryRules,
    Verdict,
    is_capitalized_word,
    is_first_person,
    starts_afresh,
)
from tts_service.text.tokens import Token
from tts_service.text.wordlists import words

_BEFORE_A_NOUN = words("a an the my your his her our their")
"""Words after which "Dr." may be the whole noun."""
_BEFORE_A_STREET = words("on onto along down n s e w north south east west")
_BEFORE_A_SAINT = words("mount mt port fort ft lake")
_BEFORE_A_TIME = words("at by around after before until")
_BEFORE_A_PLACE = words("in to from within outside across throughout")
_BEFORE_AN_ANSWER = words("is was say says said answered replied voted or but oh well still just")
"""Words after which "no." is the word, and does not stand for "number"."""
_ALSO_WORDS = words("in sat sun wed ill mass")
"""Abbreviations that, in lower case, are ordinary words unless they follow a number."""
_NATIONAL_BODIES = words(
    "air army bank bureau capitol census centers civil coast congress constitution consulate court"
    " customs department district dollar east embassy federal food forest general government house"
    " marine marines midwest military mint national navy news office open patent postal security"
    " senate small social state supreme treasury virgin west"
)
"""Words that go on from "U.S." or "U.K." as part of a name."""


class _EnglishBoundaryRules(BoundaryRules):
    def after_period(self, earlier: Sequence[Token], written: str) -> Verdict:
        """Settles the abbreviations whose meaning depends on the words before them."""
        previous = earlier[-1] if earlier else None
        before, word = previous.core if previous else "", written.lower()
        if word in ("dr", "st") and self._names_street(earlier):
            return self._ends_after_street
        if word == "dr":
            may_end = before.lower() in _BEFORE_A_NOUN or self._may_be_name(before)
            return self.opens_sentence if may_end else False
        if written in ("Sr", "Jr") and not self._may_be_name(before):
            return self.opens_sentence  # "a Sr. Engineer"
        opens_with_time = len(earlier) == 2 and earlier[0].core.lower() in _BEFORE_A_TIME
        if word in ("a.m", "p.m") and opens_with_time:
            return partial(self._ends_after_opening_time, word)
        if written in _ALSO_WORDS and not (before[-1:].isnumeric() or before in ("sq", "cu")):
            return True
        if written in ("U.S", "U.K", "E.U", "U.S.A") and _names_place(earlier):
            return _ends_after_country
        if written == "no" and previous and (previous.trail or before.lower() in _BEFORE_AN_ANSWER):
            return starts_afresh
        return super().after_period(earlier, written)

    def _may_be_name(self, word: str) -> bool:
        looks_like_name = word[:1].isupper() or word[:1].isdigit()
        return looks_like_name and word.lower() not in self.sentence_openers

    def _names_street(self, earlier: Sequence[Token]) -> bool:
        """Tells "on Elm Dr." and "12 Main St." from "on Monday Dr." and "at 3 PM Dr."."""
        if len(earlier) < 2 or earlier[-1].trail:
            return False
        cue, name = earlier[-2].core.lower(), earlier[-1].core
        if name.isupper() or name.lower() in self.calendar or name.lower() in _BEFORE_A_SAINT:
            return False
        is_cued = cue in _BEFORE_A_STREET or (cue + earlier[-2].trail).isdecimal()
        return is_cued and self._may_be_name(name)

    def _ends_after_street(self, following: Token) -> bool:
        """Whether a sentence ends after a street. It does not before a town: "St. Austin, TX"."""
        if following.trail == ",":
            return self.opens_sentence(following)
        return self.ends_after_abbreviation("st", following)

    def _ends_after_opening_time(self, abbreviation: str, following: Token) -> bool:
        """Whether "At 5 p.m." is a whole sentence. It is not before "I" or "Dr. Lee"."""
        is_subject = is_first_person(following) or following.core in ("Dr", "Mr", "Mrs", "Ms")
        return not is_subject and self.ends_after_abbreviation(abbreviation, following)


def _names_place(earlier: Sequence[Token]) -> bool:
    return len(earlier) > 1 and earlier[-2].core in _BEFORE_A_PLACE and earlier[-1].core == "the"


def _ends_after_country(following: Token) -> bool:
    """Tells "in the U.S. Canada is next" from "in the U.S. Army"."""
    return is_capitalized_word(following) and following.core.lower() not in _NATIONAL_BODIES


BOUNDARY_RULES = _EnglishBoundaryRules(
    leading=words(
        "mr mrs mx messrs mme mlle sra srta prof e.g i.e eg ie vs cf viz approx incl excl attn p.s"
        " a.k.a"
    ),
    naming=words(
        "dr drs st ms mt ft gen gov sen rep rev hon pres capt col lt sgt maj cpl adm cmdr det supt"
        " fr v asst assoc dept univ"
    ),
    trailing=words(
        "etc al inc ltd co corp bros llc jr sr esq ph.d a.m p.m no nos num vol vols fig figs pp p"
        " ch chap sec sect art para ed eds eq ex ref ext tel est ca c misc min mins max avg temp"
        " jan feb mar apr jun jul aug sep sept oct nov dec mon tue tues wed thu thur thurs fri sat"
        " sun ave blvd rd ln hwy apt ste rm fl bldg oz lb lbs in yd mi gal qt pt tsp tbsp sq cu hr"
        " hrs mo mos yr yrs wk doz ea acct amt appt govt intl natl orig esp resp ibid op cit dist"
        " div inst admin calif fla mass ill mfg dep arr exp ver pkg qty rte secs wks"
    ),
)
