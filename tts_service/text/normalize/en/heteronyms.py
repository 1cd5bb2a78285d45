"""Heteronyms: words with one spelling and two sounds, such as "read" and "live".

A logistic regression on the neighbouring words chooses the sound. `scripts/train_heteronyms.py`
fits it to WikipediaHomographData (github.com/google-research-datasets, Apache-2.0), which was
labelled by its makers' annotators, and to model-labelled conversational examples.
"""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from tts_service.text.tokens import possessive_ipa
from tts_service.text.wordlists import glossary, words

MODEL_PATH = Path(__file__).parent / "data" / "heteronyms.json"
MODEL_VERSION = 1
"""Changes whenever the features do, since weights mean nothing without them."""
SHARED = "*"
"""The model's key for the weights that tell any verb from its noun or adjective."""
MARKS = ",;:.?!"


def _pairs(text: str) -> dict[str, tuple[str, str]]:
    fields = text.split()
    return dict(zip(fields[::3], zip(fields[1::3], fields[2::3], strict=True), strict=True))


def _with_s(sound: str) -> str:
    return "|".join(map(possessive_ipa, sound.split("|")))


# Each word, then its two sounds in the notation of `accents`. The second is the verb.
_VERBS = _pairs("""
    abstract ˈæbstɹækt æbstɹˈækt  abuse ɐbjˈuːs ɐbjˈuːz  abuses ɐbjˈuːsɪz ɐbjˈuːzɪz
    addict ˈædɪkt ɐdˈɪkt  advocate ˈædvəkət ˈædvəkˌeɪt  affect ˈæfɛkt ɐfˈɛkt
    affiliate ɐfˈɪliət ɐfˈɪliˌeɪt  aggregate ˈæɡɹɪɡət ˈæɡɹɪɡˌeɪt
    alternate ˈɔːltɚnət|ɔːltˈɜːnət ˈɔːltɚnˌeɪt  analyses ɐnˈæləsˌiːz ˈænəlˌaɪzɪz
    animate ˈænɪmət ˈænɪmˌeɪt  appropriate ɐpɹˈoʊpɹiət ɐpɹˈoʊpɹiˌeɪt
    approximate ɐpɹˈɒksɪmət ɐpɹˈɒksɪmˌeɪt  articulate ɑːɹtˈɪkjʊlət ɑːɹtˈɪkjʊlˌeɪt
    associate ɐsˈoʊsiət ɐsˈoʊsiˌeɪt  attribute ˈætɹɪbjˌuːt ɐtɹˈɪbjuːt  blessed blˈɛsɪd blˈɛst
    buffet bəfˈeɪ|bˈʊfeɪ bˈʌfɪt  close klˈoʊs klˈoʊz  combine kˈɒmbaɪn kəmbˈaɪn
    compact kˈɒmpækt kəmpˈækt  compound kˈɒmpaʊnd kəmpˈaʊnd  compress kˈɒmpɹɛs kəmpɹˈɛs
    conduct kˈɒndʌkt kəndˈʌkt  confines kˈɒnfaɪnz kənfˈaɪnz  conflict kˈɒnflɪkt kənflˈɪkt
    conglomerate kəŋɡlˈɒmɚɹət kəŋɡlˈɒmɚɹˌeɪt  conjugate kˈɒndʒʊɡət kˈɒndʒʊɡˌeɪt
    conscript kˈɒnskɹɪpt kənskɹˈɪpt  console kˈɒnsoʊl kənsˈoʊl  consort kˈɒnsɔːɹt kənsˈɔːɹt
    construct kˈɒnstɹʌkt kənstɹˈʌkt  consummate kˈɒnsəmət kˈɒnsəmˌeɪt  contest kˈɒntɛst kəntˈɛst
    contract kˈɒntɹækt kəntɹˈækt  contrast kˈɒntɹast kəntɹˈast  converse kˈɒnvɜːs kənvˈɜːs
    convert kˈɒnvɜːt kənvˈɜːt  convict kˈɒnvɪkt kənvˈɪkt  coordinate koʊˈɔːɹdɪnət koʊˈɔːɹdɪnˌeɪt
    correlate kˈɒɹɪlət kˈɒɹɪlˌeɪt  decrease dˈiːkɹiːs dɪkɹˈiːs  defect dˈiːfɛkt dɪfˈɛkt
    degenerate dɪdʒˈɛnɚɹət dɪdʒˈɛnɚɹˌeɪt  delegate dˈɛlɪɡət dˈɛlɪɡˌeɪt
    deliberate dɪlˈɪbɚɹət dɪlˈɪbɚɹˌeɪt  desert dˈɛzɚt dɪzˈɜːt  deviate dˈiːviət dˈiːviˌeɪt
    diagnoses dˌaɪəɡnˈoʊsiːz dˌaɪəɡnˈoʊsɪz|dˈaɪəɡnˌoʊzɪz  diffuse dɪfjˈuːs dɪfjˈuːz
    discard dˈɪskɑːɹd dɪskˈɑːɹd  discharge dˈɪstʃɑːɹdʒ dɪstʃˈɑːɹdʒ  discount dˈɪskaʊnt dɪskˈaʊnt
    document dˈɒkjuːmənt dˈɒkjuːmˌɛnt  dove dˈʌv dˈoʊv  duplicate dʲˈuːplɪkət dʲˈuːplɪkˌeɪt
    elaborate ɪlˈæbɚɹət ɪlˈæbɚɹˌeɪt  entrance ˈɛntɹəns ɪntɹˈans  escort ˈɛskɔːɹt ɛskˈɔːɹt
    estimate ˈɛstɪmət ˈɛstɪmˌeɪt  estimates ˈɛstɪməts ˈɛstɪmˌeɪts  excuse ɛkskjˈuːs ɛkskjˈuːz
    expatriate ɛkspˈeɪtɹiət|ɛkspˈætɹiət ɛkspˈeɪtɹiˌeɪt|ɛkspˈætɹiˌeɪt  exploit ˈɛksplɔɪt ɛksplˈɔɪt
    export ˈɛkspɔːɹt ɛkspˈɔːɹt  expose ˌɛkspoʊzˈeɪ ɛkspˈoʊz  extract ˈɛkstɹækt ɛkstɹˈækt
    fragment fɹˈæɡmənt fɹæɡmˈɛnt  frequent fɹˈiːkwənt fɹiːkwˈɛnt  graduate ɡɹˈædʒuːət ɡɹˈædʒuːˌeɪt
    house hˈaʊs hˈaʊz  impact ˈɪmpækt ɪmpˈækt  implant ˈɪmplant ɪmplˈant
    implement ˈɪmplɪmənt ˈɪmplɪmˌɛnt  import ˈɪmpɔːɹt ɪmpˈɔːɹt  incense ˈɪnsɛns ɪnsˈɛns
    incline ˈɪŋklaɪn ɪŋklˈaɪn  increase ˈɪŋkɹiːs ɪŋkɹˈiːs  increment ˈɪŋkɹɪmənt ˈɪŋkɹɪmˌɛnt
    initiate ɪnˈɪʃiət ɪnˈɪʃiˌeɪt  insert ˈɪnsɜːt ɪnsˈɜːt  instrument ˈɪnstɹəmənt ˈɪnstɹəmˌɛnt
    insult ˈɪnsʌlt ɪnsˈʌlt  interchange ˈɪntɚtʃˌeɪndʒ ˌɪntɚtʃˈeɪndʒ  intimate ˈɪntɪmət ˈɪntɪmˌeɪt
    intrigue ˈɪntɹiːɡ ɪntɹˈiːɡ  invert ˈɪnvɜːt ɪnvˈɜːt  invite ˈɪnvaɪt ɪnvˈaɪt
    isolate ˈaɪsələt ˈaɪsəlˌeɪt  laminate lˈæmɪnət lˈæmɪnˌeɪt  live lˈaɪv lˈɪv  lives lˈaɪvz lˈɪvz
    misuse mɪsjˈuːs mɪsjˈuːz  moderate mˈɒdɚɹət mˈɒdɚɹˌeɪt  moped mˈoʊpɛd mˈoʊpt  mouth mˈaʊθ mˈaʊð
    object ˈɒbdʒɛkt əbdʒˈɛkt  ornament ˈɔːɹnəmənt ˈɔːɹnəmˌɛnt  overthrow ˈoʊvɚθɹˌoʊ ˌoʊvɚθɹˈoʊ
    perfect pˈɜːfɛkt pɚfˈɛkt  perfume pˈɜːfjuːm pɚfjˈuːm  permit pˈɜːmɪt pɚmˈɪt
    pervert pˈɜːvɚt pɚvˈɜːt  pigment pˈɪɡmənt pɪɡmˈɛnt  postulate pˈɒstʃʊlət pˈɒstʃʊlˌeɪt
    precipitate pɹɪsˈɪpɪtət pɹɪsˈɪpɪtˌeɪt  predicate pɹˈɛdɪkət pɹˈɛdɪkˌeɪt
    present pɹˈɛzənt pɹɪzˈɛnt  presents pɹˈɛzənts pɹɪzˈɛnts  produce pɹˈoʊduːs|pɹˈɒdjuːs pɹədʲˈuːs
    progress pɹˈɒɡɹɛs|pɹˈoʊɡɹɛs pɹəɡɹˈɛs  project pɹˈɒdʒɛkt pɹədʒˈɛkt  protest pɹˈoʊtɛst pɹətˈɛst
    rebel ɹˈɛbəl ɹɪbˈɛl  record ɹˈɛkɚd|ɹˈɛkɔːd ɹɪkˈɔːɹd  records ɹˈɛkɚdz|ɹˈɛkɔːdz ɹɪkˈɔːɹdz
    recount ɹˈiːkaʊnt ɹɪkˈaʊnt  refund ɹˈiːfʌnd ɹɪfˈʌnd  refuse ɹˈɛfjuːs ɹɪfjˈuːz
    reject ɹˈiːdʒɛkt ɹɪdʒˈɛkt  rerelease ɹˈiːɹɪlˌiːs ɹˌiːɹɪlˈiːs  resume ɹˈɛzʲəmˌeɪ ɹɪzʲˈuːm
    retard ɹˈiːtɑːɹd ɹɪtˈɑːɹd  separate sˈɛpɹət sˈɛpɚɹˌeɪt  sow sˈaʊ sˈoʊ
    subject sˈʌbdʒɛkt səbdʒˈɛkt  subordinate səbˈɔːɹdɪnət səbˈɔːɹdɪnˌeɪt
    supplement sˈʌplɪmənt sˈʌplɪmˌɛnt  suspect sˈʌspɛkt səspˈɛkt  syndicate sˈɪndɪkət sˈɪndɪkˌeɪt
    tear tˈɪɹ tˈɛɹ  tears tˈɪɹz tˈɛɹz  transform tɹˈænsfɔːɹm tɹænsfˈɔːɹm
    transplant tɹˈænsplant tɹænsplˈant  transport tɹˈænspɔːɹt tɹænspˈɔːɹt  upset ˈʌpsɛt ʌpsˈɛt
    use jˈuːs jˈuːz  uses jˈuːsɪz jˈuːzɪz  wind wˈɪnd wˈaɪnd  winds wˈɪndz wˈaɪndz
""")
_WITH_S = words("""
    advocate associate attribute compound conduct conflict console construct contest contract
    convert coordinate decrease defect delegate discount document duplicate excuse export extract
    graduate impact implement import increase insert insult invite object permit project protest
    rebel refund reject resume separate subject supplement suspect transport
""")
"""Words whose two sounds carry over to the form in "-s"."""
_VERBS |= {f"{word}s": (_with_s(_VERBS[word][0]), _with_s(_VERBS[word][1])) for word in _WITH_S}
_OTHERS = _pairs("""
    aged ˈeɪdʒd ˈeɪdʒɪd  august ˈɔːɡəst ɔːɡˈʌst  axes ˈæksɪz ˈæksiːz  bass bˈeɪs bˈæs
    bologna bəlˈoʊni bəlˈoʊnjə  bow bˈoʊ bˈaʊ  celtic kˈɛltɪk sˈɛltɪk  content kˈɒntɛnt kəntˈɛnt
    invalid ɪnvˈælɪd ˈɪnvəlɪd  jesus dʒˈiːzəs heɪsˈuːs  job dʒˈɒb dʒˈoʊb  lead lˈiːd lˈɛd
    learned lˈɜːnd lˈɜːnɪd  mate mˈeɪt mˈɑːteɪ  minute mˈɪnɪt maɪnʲˈuːt
    mobile mˈoʊbəl|mˈoʊbaɪl moʊbˈiːl  nestle nˈɛsəl nˈɛsli|nˈɛsleɪ  pasty pˈeɪsti pˈæsti
    polish pˈɒlɪʃ pˈoʊlɪʃ  ravel ɹˈævəl ɹəvˈɛl  read ɹˈiːd ɹˈɛd  reading ɹˈiːdɪŋ ɹˈɛdɪŋ
    rodeo ɹˈoʊdiˌoʊ ɹoʊdˈeɪoʊ  row ɹˈoʊ ɹˈaʊ  sake sˈeɪk sˈɑːkeɪ  wound wˈuːnd wˈaʊnd
    bows bˈoʊz bˈaʊz
""")
SOUNDS = _VERBS | _OTHERS
_SECOND_IN_ROLE = {
    "VB": set(_VERBS),
    "VBD": {*_VERBS, "read", "wound"},
    "NN": {"invalid"},
    "JJ": {"content", "minute", "upset"},
    "DEFAULT": set(),
    "SENSE_1": set(SOUNDS),
}

# The closed word classes, which stand in for a part-of-speech tagger.
_CLASSES = glossary("""
    a an the another every each no any some = DET, this that these those = THIS,
    my your his its our their whose = POSS, her = HER, i we they = WE, you = YOU, he she = HE,
    it = IT, me him us them myself yourself himself herself itself themselves = ME,
    something anything everything nothing someone anyone everyone everybody nobody = THING,
    will would can could shall should may might must cannot can't won't wouldn't couldn't
    shouldn't i'll we'll you'll they'll he'll she'll it'll i'd we'd you'd they'd let's please
    gonna wanna = MODAL, do does did don't doesn't didn't = DO, to = TO,
    am is are was were be been being isn't aren't wasn't weren't i'm we're you're they're it's
    that's he's she's there's here's what's = BE,
    have has had having haven't hasn't hadn't i've we've you've they've = HAVE,
    of for with without from by in into on at about under during between through against = PREP,
    up down out off back away over around = PART, and or but nor = AND, who which = WHO,
    if when because while once until after before as so where how what why whether = WH,
    not never also just already always often still even then ever now first sometimes = ADV,
    very too quite pretty more most less really fairly = VERY,
    one two three four five six seven eight nine ten many several few both all = NUM,
    people men women children = PEOPLE, let make help makes helps lets helped = LET,
    yesterday ago last earlier said told thought found saw went came took got knew wrote = PAST
""")
_ENDINGS = ("ly", "ing", "ed", "'s", "ss", "ous", "s", "al", "ic", "ive", "ion", "er")
_REACH = 8


def choose(words: Sequence[str], at: int) -> str:
    """The sound of the heteronym `words[at]`. A punctuation mark counts as a word."""
    score = sum(
        _model()[key].get(feature, 0)
        for key, some in features(words, at).items()
        for feature in some
    )
    return SOUNDS[words[at].lower()][score > 0]


def in_role(word: str, role: str) -> str:
    """The sound that one of Polly's roles gives a word, or "" if either is unknown."""
    is_known = word in SOUNDS and role in _SECOND_IN_ROLE
    return SOUNDS[word][word in _SECOND_IN_ROLE[role]] if is_known else ""


def features(words: Sequence[str], at: int) -> dict[str, list[str]]:
    """The features of `words[at]`, under the key of each set of weights that scores them."""
    word = words[at].lower()
    behind = [*reversed(words[max(at - _REACH, 0) : at])]
    ahead = [*words[at + 1 : at + 1 + _REACH]]
    # What follows a mark may not have been written yet.
    ahead = ahead[: next((i + 1 for i, other in enumerate(ahead) if other in MARKS), _REACH)]
    left, right = ([other.lower() for other in side] + [""] * 2 for side in (behind, ahead))
    before, after = ([*map(_word_class, side), "", "", ""] for side in (behind, ahead))
    head = next(kind for kind in before if kind not in ("ADV", "-ly"))
    is_name = words[at].istitle() and before[0] not in ("", ":", ".")
    form = "s" * word.endswith("s")
    near = [
        f"case {is_name}",
        f"l {left[0]}",
        f"r {right[0]}",
        f"l2 {left[1]}",
        f"r2 {right[1]}",
        f"ll {left[1]} {left[0]}",
        f"rr {right[0]} {right[1]}",
        f"L{form} {before[0]}",
        f"R {after[0]}",
        f"LL{form} {before[1]} {before[0]}",
        f"LLL {before[2]} {before[1]} {before[0]}",
        f"RR {after[0]} {after[1]}",
        f"LR {before[0]} {after[0]}",
        f"head{form} {head}",
        f"l-end {left[0][-2:]}",
        f"r-end {right[0][-2:]}",
        *(f"behind {kind}" for kind in set(before[:5]) if kind.isupper()),
    ]
    if word in _VERBS:
        return {SHARED: near, word: ["bias", *near]}
    # A sense, unlike a part of speech, shows in the topic: "bass" is near "guitar" or "lake".
    topic = {f"near {other[:6]}" for other in left + right if other not in _CLASSES}
    tense = {f"tense {kind}" for kind in before + after if kind in ("PAST", "-ed", "DO", "MODAL")}
    return {word: ["bias", *near, *topic, *tense]}


def _word_class(word: str) -> str:
    lower = word.lower()
    if word in MARKS or lower in _CLASSES:
        return _CLASSES.get(lower, word)
    if not word[0].isalpha():
        return "NUM"
    if word[0].isupper():
        return "Name"
    return next((f"-{ending}" for ending in _ENDINGS if lower.endswith(ending)), "word")


def load_model() -> dict[str, dict[str, int]]:
    model = json.loads(MODEL_PATH.read_bytes())
    if model["version"] != MODEL_VERSION:
        raise ValueError(f"{MODEL_PATH} has version {model['version']}, not {MODEL_VERSION}")
    weights: dict[str, dict[str, int]] = model["weights"]
    return weights


_model = cache(load_model)
