"""Italian."""

import re

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.cldr.table import Gender, LanguageTable
from tts_service.text.wordlists import glossary, words


def _one(number: str, token: LinkedToken, gender: Gender) -> str:
    """Fits "1" to the sound after it, as the article is, and keeps "ventuno" whole."""
    if number not in ("un", "una"):
        return re.sub(r"una?$", "uno", number)
    following = token.next.lower
    if gender is Gender.FEMININE:
        return "un" if re.match("[aeiouh]", following) else "una"
    return "uno" if re.match(r"s[^aeiou]|z|gn|ps|x|y", following) else "un"


def _half(one: str, token: LinkedToken, gender: Gender) -> str:
    if gender is not Gender.FEMININE:
        return "mezzo"
    return "mezz" if token.next.lower in ("ora", "h") else "mezza"


def _to(dash: LinkedToken) -> str:
    """Echoes the "dalle" or "dal" that opens a range. "In 2-3 giorni" is "in due, tre giorni"."""
    opening = dash.before.before.lower
    if opening in ("da", "dal", "dalle", "dai"):
        return opening.removeprefix("d")
    return "alle" if re.search(r"[:.]\d\d$", dash.after.text) else ""


ITALIAN = LanguageTable(
    locale="it",
    respellings=[(r"(?<=\w)tre\b", "tré")],
    inflect_cardinal=_one,
    largest_ordinal=9999,
    ordinal_suffixes=dict.fromkeys(words("o ° esimo"), Gender.MASCULINE)
    | dict.fromkeys(words("a esima"), Gender.FEMININE),
    minus="meno",
    comma="virgola",
    longest_decimals=3,
    denominator=lambda value, cardinal, ordinal: (
        "mezzo/mezzi" if value == 2 else f"{ordinal}/{ordinal[:-1]}i"
    ),
    half=_half,
    and_a_half=lambda whole, token, gender: (
        f"{whole} e {'mezza' if gender is Gender.FEMININE else 'mezzo'}"
    ),
    and_="e",
    to="a",
    inflect_to=_to,
    against="a",
    out_of="su",
    per="al",
    times="volta/volte",
    of="di",
    elisions=[
        ("^al (?=[aeiou])", "all'"),
        ("^al (?=settimana|notte|persona)", "a "),
        ("^una o", "un'o"),
    ],
    marks=glossary("""
        . = punto, @ = chiocciola, / = slash, - = trattino, _ = trattino basso, : = due punti,
        ? = punto interrogativo, ! = punto esclamativo, # = cancelletto, * = asterisco
    """),
    symbols=glossary("""
        + = più, − = meno, × * = per, ÷ = diviso, & = e, ~ ≈ = circa, ± = più o meno,
        < = minore di, > = maggiore di, § = paragrafo, # № = numero, @ = chiocciola
    """)
    | {"=": "uguale"},
    scales=glossary("k K = mila, M mln Mln = milione/milioni, mld Mld = miliardo/miliardi"),
    units=glossary("""
        % = per cento, mq = metro quadrato/metri quadrati, t = tonnellata/tonnellate,
        gg = giorno/giorni, hg = etto/etti, dB = decibel, Mbps = megabit al secondo
    """),
    currencies=glossary("""
        € EUR = euro:centesimo/centesimi, $ USD = dollaro/dollari:centesimo/centesimi,
        £ GBP = sterlina/sterline:penny/pence, ¥ JPY = yen
    """),
    cents_link="e",
    says_hours=False,
    minutes_link="e",
    time_cues=words("alle dalle le ore all' dall' l' delle"),
    date_cues=words("il dal al del l' dall' all' dell' giorno data"),
    code_cues=r"codice|pin|telefono|tel|cellulare|cell|whatsapp|chiam\w+|contatt\w+|ordine|pratica"
    r"|riferimento|conto|carta|cap|iban|spedizione",
    labels=words("""
        numero n n° binario linea porta sala camera stanza pagina pag capitolo volume versione
        canale livello passo opzione posto fila terminal articolo parte fase tipo piano gate atto
        autobus bus tram volo tavolo zona stagione episodio
    """),
    kings=words("""
        giovanni paolo benedetto leone pio carlo luigi enrico federico emanuele umberto filippo
    """),
    queens=words("elisabetta caterina maria"),
    leading=glossary("""
        sig. = signor/signore, sig.ra = signora, sig.na = signorina, sigg. = signori,
        dott. dr. = dottor/dottore, dott.ssa dr.ssa = dottoressa, prof. = professor/professore,
        prof.ssa = professoressa, ing. = ingegner/ingegnere, avv. = avvocato, arch. = architetto,
        geom. = geometra, rag. = ragionier/ragioniere, on. = onorevole, egr. = egregio,
        gent.mo = gentilissimo, gent.ma = gentilissima, spett.le = spettabile, p.za p.zza = piazza,
        v.le = viale, c.so = corso, p.es. = per esempio, es. = esempio, cfr. = confronta,
        S. = san|santa, V. = via, p.le = piazzale, l.go = largo
    """),
    trailing=glossary("""
        ecc. etc. = eccetera, ca. = circa, tel. = telefono, cell. = cellulare, pag. = pagina,
        pagg. = pagine, n° nr. num. = numero, a.C. = avanti Cristo, d.C. = dopo Cristo,
        max. = massimo, S.p.A. = S P A, S.r.l. = S R L
    """),
    before_number=glossary("""
        n. = numero, p. = pagina, pp. = pagine, art. = articolo, cap. = capitolo, vol. = volume,
        int. = interno, rif. = riferimento
    """),
    genders={
        Gender.MASCULINE: "problema|sistema|tema|programma|clima|cinema|pianeta|promemoria|giga"
        "|mega|chilowattora|turista|sintoma|diploma",
        Gender.FEMININE: r".*(?:a|tà|tù|[zsg]ione|trice|udine)|notte|parte|chiave|classe"
        r"|frase|serie"
        r"|mano|foto|moto|auto|e?-?mail|luce|rete|legge|canzone|riunione|opinione|immagine|voce"
        r"|nave|torre|fase|base|dose|moglie|madre|ore|volte|settimane|persone",
    },
    articles=words("il al del nel dal sul la alla della nella un una suo mio tuo"),
    hour_articles=words("all' dall'"),
    function_words=words("""
        a al alla alle ai di del della dei delle da dal dalla in nel nella e ed o per con su sul
        senza che si è sono era ha hanno il lo la i gli le un una più meno tra fra come se non ma
        ogni prima dopo circa parte arriva oggi domani sotto
    """),
    modifiers=words("grande"),
    ordinal_nouns="secolo|sec|guerra|edizione|congresso|millennio|municipio",
    sentence_openers=words("""
        il lo la l i gli le un una io tu lui lei noi non sì in per con di da se ma e è c ci si ti mi
        questo questa poi dopo ora oggi domani grazie che come vuoi puoi ho hai ecco
    """),
    clause_openers=words("ma perché mentre sebbene"),
    conjunctions=words("e o"),
)
