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
    leading=_words(
        "mr mrs mx messrs mme mlle sra srta prof e.g i.e eg ie vs cf viz approx incl excl attn p.s"
        " a.k.a"
    ),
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
        " div inst admin calif fla mass ill mfg dep arr exp ver pkg qty rte secs wks"
    ),
)
BY_LANGUAGE = {
    "en": ENGLISH,
    "ar": _language("د أ", ""),
    "de": _language("hr fr z.b bzw ca ggf inkl evtl vgl sog d.h u.a zzgl", "usw nr str abs mio"),
    "es": _language("sr sra srta dra lic ing av avda ej aprox ee", "ud uds núm pág uu"),
    "fr": _language("m mm mme mlle cf env av bd", "ex p vol janv févr sept oct nov déc"),
    "hi": _language("डॉ प्रो श्री पं", "रु"),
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
    "a about according actually add additionally after again all already also alternatively"
    " although always an and another any anything anyway are arrive as ask at be because before"
    " both bring but by call can check choose click come could currently did didn do does doesn"
    " don each either enjoy enter even every everyone everything expect feel finally find follow"
    " for fortunately from further get give go got had has have he hello her here hi his how"
    " however i if in instead is isn it its just keep later leave let look luckily make many maybe"
    " me meanwhile most much must my need neither never next no nobody not nothing now of often ok"
    " okay on once one only or orders other otherwise our overall perhaps please prices remember"
    " say see send shall she shipping should since so some someone something sometimes soon sorry"
    " start stay still stop such sure take tell than thank thanks that the their then there"
    " therefore these they things this those though thus to today together tomorrow tonight try"
    " turn unfortunately unless until use usually visit wait walk want was we welcome well were"
    " what when where whether which while who why will with without would yes yesterday yet you"
    " your"
    " allow apply avoid cancel confirm consider contact continue note pay pick put"
    " reply select set sign tap text type write"
    " delivery entry fees parking payment payments rates refunds returns taxes tickets"
    " anyone apparently besides during generally hopefully none plus several simply"
    " typically whatever within"
    " der die das dann ich er sie es wir"
)
"""English and German words that, capitalized, start a sentence and not a name."""

LABELS = _words(
    "plan option vitamin gate terminal section grade type class group row zone level building"
    " appendix exhibit part size letter block lot platform answer point or"
)
"""English words after which a lone capital is a label and not an initial."""

BEFORE_A_NOUN = _words("a an the my your his her our their")
"""English words after which "Dr." may be the whole noun."""

BEFORE_A_STREET = _words("on onto along down n s e w north south east west")
BEFORE_A_SAINT = _words("mount mt port fort ft lake")
BEFORE_A_TIME = _words("at by around after before until")

BEFORE_A_PLACE = _words("in to from within outside across throughout")

ALSO_WORDS = _words("in sat sun wed ill mass")
"""In lower case, these are no abbreviations unless they follow a figure."""

NATIONAL_BODIES = _words(
    "air army bank bureau capitol census centers civil coast congress constitution consulate court"
    " customs department district dollar east embassy federal food forest general government house"
    " marine marines midwest military mint national navy news office open patent postal security"
    " senate small social state supreme treasury virgin west"
)
"""Words that go on from "U.S." or "U.K." as part of a name."""

FOODS_WITH_CAPITALS = _words(
    "cajun cheddar dijon french greek italian kosher parmesan sriracha swiss tabasco worcestershire"
)
NAMES_THAT_EXCLAIM = _words("Yahoo Jeopardy Wham")

BEFORE_AN_ANSWER = _words("is was say says said answered replied voted or but oh well still just")
"""English words after which "no." is the word, and does not stand for "number"."""

COMPASS_POINTS = _words("n s e w")

CALENDAR = _words(
    "mon tue tues wed thu thur thurs fri sat sun monday tuesday wednesday thursday friday saturday"
    " sunday jan feb mar apr jun jul aug sep sept oct nov dec january february march april may june"
    " july august september october november december eastern central mountain pacific"
)

CLAUSE_OPENERS = _words("but because although unless whereas while")
JOINERS = _words("and or so which that when where if until before after")
"""English words that may open a clause, but as often join two words."""
