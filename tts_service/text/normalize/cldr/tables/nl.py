"""Dutch."""

from tts_service.text.normalize.cldr.table import Gender, LanguageTable
from tts_service.text.wordlists import glossary, words


def _half(gender: Gender) -> str:
    return "half" if gender is Gender.NEUTER else "halve"


DUTCH = LanguageTable(
    locale="nl",
    has_gendered_rules=False,
    # Without its accents, "een" is the article and is said with a schwa.
    respellings=[(r"(?<=duizend)(?!ste)\B", " "), (r"\been\b", "één"), (r"^een(?=milj)", "")],
    ordinal_suffixes=dict.fromkeys(words("e de ste")),
    minus="min",
    comma="komma",
    hundred="honderd",
    denominator=lambda value, cardinal, ordinal: {2: "half", 4: "kwart"}.get(value, ordinal),
    half=lambda one, token, gender: f"een {_half(gender)}",
    and_a_half=lambda whole, token, gender: (
        f"ander{_half(gender)}" if whole == "één" else f"{whole} en een half"
    ),
    and_="en",
    to="tot",
    against="",
    out_of="van de",
    per="per",
    times="keer",
    marks=glossary("""
        . = punt, @ = apenstaartje, / = slash, - = streepje, _ = underscore, : = dubbele punt,
        ? = vraagteken, # = hekje, % = procent, * = sterretje
    """),
    symbols=glossary("""
        + = plus, − = min, × * = keer, ÷ = gedeeld door, & = en, ~ ≈ ± = ongeveer,
        < = kleiner dan, > = groter dan, § = paragraaf, # № = nummer, @ = apenstaartje
    """)
    | {"=": "is"},
    scales=glossary("k K = duizend, M mln = miljoen, mld mrd = miljard"),
    units=glossary("""
        km/u = kilometer per uur, u = uur, t = ton, el = eetlepel/eetlepels, ct = cent,
        tl = theelepel/theelepels, dB = decibel, Mbps = megabit per seconde
    """),
    currencies=glossary("""
        € EUR = euro:cent, $ USD = dollar, £ GBP = pond, ¥ JPY = yen
    """),
    last_ordinal_day=0,
    clock_word="uur",
    time_cues=words("om vanaf rond tot van tussen"),
    date_cues=words("op vanaf tot per sinds t/m voor"),
    year_cues=words("in sinds jaar uit anno bouwjaar"),
    code_cues=r".*(?:nummer|code)|pin|tel|telefoon|mobiel|bel|bellen|whatsapp|bestelling|iban|bsn",
    labels=words("""
        nummer nr spoor perron lijn kamer zaal pagina blz hoofdstuk deel versie kanaal niveau stap
        optie artikel fase type gate
    """),
    kings=words(
        "willem lodewijk karel hendrik filips leopold albert paulus benedictus charles leo"
    ),
    queens=words("elizabeth elisabeth catharina"),
    ruler_article=lambda ordinal, token, gender: f"de {ordinal}",
    leading=glossary("""
        dhr. = de heer, mevr. mw. = mevrouw, dr. = dokter, prof. = professor, mr. = meester,
        ir. ing. = ingenieur, drs. = doctorandus, St. = Sint, bijv. bv. = bijvoorbeeld,
        d.w.z. = dat wil zeggen, o.a. = onder andere, ca. = circa, ong. = ongeveer,
        i.p.v. = in plaats van, i.v.m. = in verband met, m.b.t. = met betrekking tot,
        t.a.v. = ter attentie van, t.o.v. = ten opzichte van, m.b.v. = met behulp van,
        d.m.v. = door middel van, n.a.v. = naar aanleiding van, m.u.v. = met uitzondering van,
        t/m t.e.m. = tot en met, incl. = inclusief, excl. = exclusief, evt. = eventueel,
        zgn. = zogenaamde, resp. = respectievelijk, vs. = versus, m.a.w. = met andere woorden,
        d.d. = de dato, m.i.v. = met ingang van, o.b.v. = op basis van, v.a. = vanaf,
        i.o.m. = in overleg met, nl. = namelijk, vnl. = voornamelijk, gem. = gemiddeld,
        t.b.v. = ten behoeve van, t.w.v. = ter waarde van, o.v.v. = onder vermelding van,
        i.s.m. = in samenwerking met, a.d.h.v. = aan de hand van, z.g.a.n. = zo goed als nieuw,
        fam. = familie, m.n. = met name, o.m. = onder meer, i.g.v. = in geval van
    """),
    trailing=glossary("""
        enz. = enzovoort, etc. = et cetera, e.d. = en dergelijke, a.u.b. aub = alstublieft,
        z.s.m. zsm = zo spoedig mogelijk, nr. = nummer, blz. = bladzijde, pag. = pagina,
        p.p. = per persoon, p/m p.m. = per maand, v.Chr. = voor Christus, n.Chr. = na Christus,
        jl. = jongstleden, a.s. = aanstaande, n.v.t. = niet van toepassing, afd. = afdeling,
        t.z.t. = te zijner tijd, e.a. = en andere, m.v.g. mvg = met vriendelijke groet
    """),
    before_number=glossary("""
        tel. = telefoon, max. = maximaal, min. = minimaal, art. = artikel, p. = pagina, nr = nummer
    """),
    street_suffix="straat",
    genders={Gender.NEUTER: r".*(?:je|uur|jaar|glas|pak|blik|brood|pond|ons|procent|punt)|ei"},
    articles=words("de het"),
    suffixes=r"[a-z]+ige?n?|daagse?|voudig|tal",
    function_words=words("""
        u en of tot van in op aan met voor na bij uit om de het een is was zijn werd werden heeft
        had die dat naar door per te maar als
    """),
    sentence_openers=words("""
        de het een ik je jij u hij zij ze we wij dat dit deze die er daar hier dan daarna nu vandaag
        morgen in op met voor als maar en wat wie waar hoe wilt wil kan kunt uw mijn bedankt
    """),
    clause_openers=words("maar omdat hoewel terwijl want"),
    conjunctions=words("en of"),
)
