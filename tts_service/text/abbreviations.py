"""The words whose period may not end a sentence, in lower case and without it."""

from dataclasses import dataclass


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


@dataclass(frozen=True, slots=True)
class Abbreviations:
    leading: frozenset[str]
    """Always followed by more of the sentence: "Mrs.", "e.g."."""
    naming: frozenset[str]
    """Often followed by a name, so a capital alone proves nothing: "Dr.", "St."."""
    trailing: frozenset[str]
    """End the sentence if a capital follows: "etc.", "Jan.", "No."."""


def _language(leading: str, trailing: str) -> Abbreviations:
    return Abbreviations(
        _words(f"dr prof mr mrs vs {leading}"), _words("st"), _words(f"etc tel {trailing}")
    )


ENGLISH = Abbreviations(
    leading=_words("mr mrs mx messrs mme mlle prof e.g i.e eg ie vs cf viz approx incl excl attn"),
    naming=_words(
        "dr drs st ms mt ft gen gov sen rep rev hon pres capt col lt sgt maj cpl adm cmdr det supt"
        " fr v asst assoc dept univ"
    ),
    trailing=_words(
        "etc al inc ltd co corp bros llc jr sr esq ph.d a.m p.m no nos num vol vols fig figs pp p"
        " ch chap sec sect art para ed eds eq ex ref ext tel est ca c misc min mins max avg temp"
        " jan feb mar apr jun jul aug sep sept oct nov dec mon tue tues wed thu thur thurs fri sat"
        " sun ave blvd rd ln hwy apt ste rm fl bldg oz lb lbs in yd mi gal qt pt tsp tbsp sq cu hr"
        " hrs mo mos yr yrs wk doz ea acct amt appt govt intl natl orig esp resp ibid op cit dist"
        " div inst admin calif fla mass ill"
    ),
)
BY_LANGUAGE = {
    "en": ENGLISH,
    "de": _language("hr fr z.b bzw ca ggf inkl evtl vgl sog d.h u.a zzgl", "usw nr str abs mio"),
    "es": _language("sr sra srta dra lic ing av avda ej aprox ee", "ud uds núm pág uu"),
    "fr": _language("m mm mme mlle cf env av bd", "ex p vol janv févr sept oct nov déc"),
    "it": _language("sig sig.ra dott dott.ssa avv ing es", "ecc pag n"),
    "nl": _language("dhr mevr mw ir bijv o.a d.w.z ca", "enz nr blz"),
    "pl": _language("np ul tzw tj m.in mgr inż ok", "itd itp nr godz tys r"),
    "pt": _language("sr sra dra av ex aprox", "pág nº ltda"),
    "ru": _language("ул им т.е т.к напр проф см", "г гг руб коп тыс млн стр др т.д т.п"),
}
ELSEWHERE = _language("", "")

ORDINALS_TAKE_A_PERIOD = _words("cs da de et fi hr hu is lv nb nn no pl sk sl sr tr")
"""Languages that write "3. Oktober"."""

SENTENCE_OPENERS = _words(
    "a after all also an and any are as at be because before both but by call can could did do does"
    " don each every for from give go had has have he her here his how however i if in is it its"
    " just keep let many maybe meanwhile most my next no not now of ok okay on once one only or"
    " otherwise our please see she should since so some sorry still sure take tell thank thanks"
    " that the their then there these they this those to today try turn use was we were what when"
    " where which while who why will with would yes yet you your"
    " der die das dann ich er sie es wir"
)
"""English and German words that, capitalized, start a sentence and not a name."""

LABELS = _words(
    "plan option vitamin gate terminal section grade type class group row zone level building"
    " appendix exhibit part size letter block lot platform answer point"
)
"""English words after which a lone capital is a label and not an initial."""

CALENDAR = _words(
    "mon tue tues wed thu thur thurs fri sat sun monday tuesday wednesday thursday friday saturday"
    " sunday jan feb mar apr jun jul aug sep sept oct nov dec january february march april may june"
    " july august september october november december eastern central mountain pacific"
)

CLAUSE_OPENERS = _words("but because although unless whereas while")
JOINERS = _words("and or so which that when where if until before after")
"""English words that may open a clause, but as often join two words."""
