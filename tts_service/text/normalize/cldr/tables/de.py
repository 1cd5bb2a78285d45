"""German, with the cases that "1" and the ordinals take."""

from dataclasses import replace

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.cldr.table import Gender, LanguageTable
from tts_service.text.wordlists import glossary, words

_DATIVE = words("ab an aus bei binnen in mit nach seit unter von vor zu zwischen")
_ACCUSATIVE = words("auf bis durch für gegen ohne um über")
_GENITIVE = words("innerhalb während wegen trotz")
_TRANSITIVE = words("""
    habe hast hat haben habt hatte hatten gibt dauert dauern dauerte kostet kosten kostete brauche
    brauchst braucht brauchen benötigen benötigst nimm nehmen gib geben füge fügen warte warten
    bekommen bekommst erhalten erhältst möchte zahlen zahlst bleiben bleibe nehme nimmst bestelle
    bestellen kaufe kaufen trinke trinken hätte hätten möchten buche buchen finde sehe
""")
_HEDGES = words("ca circa etwa ungefähr knapp gut rund nur noch genau mindestens höchstens je")
_POSSESSIVES = words("ein kein mein dein sein ihr unser euer")
_STEMS = _POSSESSIVES - {"euer"} | words("eur jed dies")
_BEFORE_E = words("die das ins ans aufs fürs jedes dieses jeder") | {f"{s}e" for s in _STEMS}
_BEFORE_EN = words("am im vom zum zur beim dem den des") | (
    {stem + ending for stem in _STEMS for ending in ("em", "en", "er", "es")} - _BEFORE_E
)
_LINKS = words("bis und oder bzw - –")
_WEEKDAYS = words(
    "montag dienstag mittwoch donnerstag freitag samstag sonntag mo di mi do fr sa so"
)
_NOMINATIVE = {Gender.MASCULINE: "r", Gender.FEMININE: "", Gender.NEUTER: "s"}


def _one(number: str, token: LinkedToken, gender: Gender) -> str:
    """Declines the "eins" of "mit 1 Kind" and "101 Tage"."""
    if number != "eins" or token.next.lower in _LINKS:
        return number.removesuffix("s") if number.endswith("eins") else number
    before = next((word for word in token.behind(3) if word not in _HEDGES), "")
    if before == "und" and token.before.before.before.text.isdecimal():
        before = token.behind(4)[3]  # "Nach 2 Wochen und 1 Tag".
    if before in _GENITIVE:
        return "einer" if gender is Gender.FEMININE else "eines"
    if before in _DATIVE:
        return "einer" if gender is Gender.FEMININE else "einem"
    adjective = token.next.text if token.next.text.islower() and len(token.next.text) > 3 else ""
    is_feminine = gender is Gender.FEMININE and not adjective.endswith(("r", "s"))
    if is_feminine or adjective.endswith("e"):
        return "eine"
    if adjective.endswith(("en", "er", "es")):
        return "einen" if adjective.endswith("en") else "ein"
    is_object = before in _ACCUSATIVE or not _TRANSITIVE.isdisjoint(token.behind(5))
    return "einen" if gender is Gender.MASCULINE and is_object else "ein"


def _decline(ordinal: str, token: LinkedToken, gender: Gender) -> str:
    """Gives "dritte" the ending that the article or preposition before it asks for."""
    before = token.before
    for _ in range(4):
        # "Am Montag, 3. Mai" and "vom 3. bis 5. Mai" keep the case that they began in.
        if before.lower in _WEEKDAYS:
            before = before.before
        elif before.lower in _LINKS - {"bis"} and before.before.text[:1].isdecimal():
            before = before.before.before
    word = before.lower
    if word in ("der", "dieser"):
        is_oblique = gender is Gender.FEMININE or before.previous.lower in _DATIVE
        return ordinal + "n" * is_oblique
    if word in _BEFORE_E:
        return ordinal
    if word in _BEFORE_EN:
        return ordinal + "n"
    if word in _DATIVE or word in _ACCUSATIVE:
        return ordinal + ("r" if gender is Gender.FEMININE and word in _DATIVE else "n")
    return ordinal + _NOMINATIVE[gender]


def _denominator(value: int, cardinal: str, ordinal: str) -> str:
    if value == 2:
        return "halb"
    return f"{ordinal.removeprefix('ein') if value in (100, 1000) else ordinal}l"


def _half(one: str, token: LinkedToken, gender: Gender) -> str:
    ending = {"ein": _NOMINATIVE[gender], "eine": ""}.get(one, "n")
    return f"{one} halbe{ending}"


def _ruler(ordinal: str, token: LinkedToken, gender: Gender) -> str:
    is_queen, before = gender is Gender.FEMININE, set(token.behind(3))
    if before & _DATIVE:
        return f"{'der' if is_queen else 'dem'} {ordinal}n"
    return f"{'die' if is_queen else 'der'} {ordinal}"


_GERMANY = LanguageTable(
    locale="de",
    has_gendered_rules=False,
    respellings=[(r"^eine Million(?=ste)", "million"), (r"^eine Milliarde(?=ste)", "milliard")],
    inflect_cardinal=_one,
    inflect_ordinal=_decline,
    ordinal_suffixes={},
    ordinals_take_period=True,
    minus="minus",
    comma="Komma",
    longest_decimals=0,
    hundred="hundert",
    denominator=_denominator,
    half=_half,
    and_a_half=lambda whole, token, gender: f"{'ein' if whole == 'eins' else whole}einhalb",
    and_="und",
    to="bis",
    against="zu",
    out_of="von",
    per="pro",
    times="Mal",
    marks=glossary("""
        . = Punkt, @ = at, / = Slash, - = Bindestrich, _ = Unterstrich, : = Doppelpunkt,
        ? = Fragezeichen, ! = Ausrufezeichen, # = Raute, % = Prozent, * = Stern
    """),
    symbols=glossary("""
        + = plus, − = minus, × * = mal, ÷ = geteilt durch, & = und, ~ ≈ = etwa, ± = plus minus,
        < = kleiner als, > = größer als, § = Paragraf, # № = Nummer, @ = at
    """)
    | {"=": "gleich"},
    scales=glossary("""
        Tsd k K = tausend, Mio Mill M = Million/Millionen, Mrd Mia = Milliarde/Milliarden,
        Bio = Billion/Billionen
    """),
    units=glossary("""
        Std Stdn = Stunde/Stunden, Min = Minute/Minuten, Sek sek = Sekunde/Sekunden,
        t = Tonne/Tonnen, qm = Quadratmeter, TL = Teelöffel, EL = Esslöffel, Stk St = Stück,
        Pck Pkg = Packung/Packungen, Pers = Person/Personen, ct Ct = Cent, dB = Dezibel,
        Zi = Zimmer, PS = P S, Msp = Messerspitze/Messerspitzen,
        mAh = Milliamperestunde/Milliamperestunden, Mbps = Megabit pro Sekunde
    """),
    currencies=glossary("""
        € EUR = Euro:Cent, $ USD = Dollar:Cent, £ GBP = Pfund:Penny/Pence, ¥ JPY = Yen,
        CHF SFr = Franken
    """),
    last_ordinal_day=31,
    clock_word="Uhr",
    time_cues=words("um gegen ab bis von zwischen"),
    date_cues=words("am vom zum dem den der ab bis seit"),
    year_cues=words("jahr jahre jahres seit anno baujahr jahrgang sommer winter frühjahr herbst"),
    code_cues=r".*(?:nummer|code|pin|nr)|tan|plz|postleitzahl|tel|telefon|fax|handy|hotline|iban"
    r"|rufen?|wählen?|bestellung|auftrag|sendung",
    labels=words("""
        nummer nr gleis zimmer raum linie platz seite kapitel teil band version stufe ebene kanal
        gate terminal tor schritt option punkt artikel absatz abs haus halle phase klasse typ akt
        bus tram tisch reihe folge staffel runde
    """),
    kings=words("""
        ludwig karl heinrich friedrich wilhelm otto franz joseph paul johannes benedikt leo pius
        charles georg richard ramses napoleon peter alexander maximilian ferdinand philipp
    """),
    queens=words("elisabeth elizabeth katharina maria margrethe"),
    ruler_article=_ruler,
    leading=glossary("""
        z.B. zB = zum Beispiel, d.h. = das heißt, u.a. = unter anderem, z.T. = zum Teil,
        u.U. = unter Umständen, v.a. = vor allem, i.d.R. = in der Regel, z.Zt. zzt. = zurzeit,
        bzw. = beziehungsweise, ca. = circa, ggf. ggfs. = gegebenenfalls, evtl. = eventuell,
        inkl. = inklusive, exkl. = exklusive, zzgl. = zuzüglich, abzgl. = abzüglich,
        bzgl. = bezüglich, vgl. = vergleiche, sog. = sogenannte, bspw. = beispielsweise,
        mind. = mindestens, lt. = laut, gem. = gemäß, geb. = geboren, einschl. = einschließlich,
        Dr. = Doktor, Prof. = Professor, Hr. = Herr, Hrn. = Herrn, Fr. = Frau, St. = Sankt,
        Dipl.-Ing. = Diplomingenieur, Fa. = Firma, Fam. = Familie, Mr. = Mister, Mrs. = Misses,
        Ms. = Miss, vs. = versus, mtl. = monatlich, tägl. = täglich, vsl. = voraussichtlich,
        Abt. = Abteilung, i.H.v. = in Höhe von, z.Hd. = zu Händen, gg. = gegen, wg. = wegen,
        med. = med, i.A. = im Auftrag, o.g. = oben genannte, insb. insbes. = insbesondere,
        bes. = besonders, voraussichtl. = voraussichtlich, ehem. = ehemalige, urspr. = ursprünglich
    """),
    trailing=glossary("""
        usw. = und so weiter, etc. = et cetera, u.v.m. uvm. = und vieles mehr, Nr. = Nummer,
        o.ä. o.Ä. = oder Ähnliches, u.ä. u.Ä. = und Ähnliches, s.o. = siehe oben,
        s.u. = siehe unten, v.Chr. = vor Christus, n.Chr. = nach Christus, Str. = Straße,
        MwSt Mwst = Mehrwertsteuer, USt. = Umsatzsteuer, Tel. = Telefon, Hbf = Hauptbahnhof,
        Bhf. = Bahnhof, OG = Obergeschoss, UG. = Untergeschoss, Jh. Jhd. = Jahrhundert,
        PLZ = Postleitzahl, KW = Kalenderwoche, p.a. = pro Jahr,
        p.P. = pro Person, u.a.m. = und anderes mehr,
        MfG = mit freundlichen Grüßen, e.V. = E V, Pl. = Platz
    """),
    before_number=glossary("""
        S. = Seite, Abs. = Absatz, Art. = Artikel, Kap. = Kapitel, Bd. = Band, Abb. = Abbildung,
        Gl. = Gleis, Zi. = Zimmer, max. = maximal, min. = mindestens, rd. = rund, Nr = Nummer
    """),
    street_suffix="straße",
    genders={
        Gender.MASCULINE: r"name|kunde|kollege|junge|buchstabe|gedanke|käse|kaffee|tee|see|"
        r".*kuchen",
        Gender.NEUTER: r".*(?:chen|lein|ment|um|jahr|mal|kind|stück|zimmer|haus|buch|glas"
        r"|gramm|bett"
        r"|paket|ticket|gerät|spiel|bild|foto|auto|konto|ende|geschoss|hundert|quartal|semester"
        r"|prozent|byte|watt|volt|pfund|kilo|ergebnis|angebot|produkt|problem|licht|fenster|brot"
        r"|lied|wort|tor|team|gleis|kapitel|ziel|element|gebäude|rennen|treffen|paar"
        r"|hotel)|ei|grad|wasser|bier|eis",
        Gender.FEMININE: r".*(?:e|ung|heit|keit|schaft|ion|tät|ik|ur|ei|enz|erin|nachricht|person"
        r"|nacht|fahrt|zeit|zahl|stadt|mail|tür|uhr|antwort|frau|hand|welt|liga|pizza|zwiebel"
        r"|kartoffel|schicht|arbeit|wahl|tochter|mutter|schwester|nummer|sms|app|notiz|saison)",
    },
    capitalizes_nouns=True,
    articles=_BEFORE_E | _BEFORE_EN | _POSSESSIVES | words("der als"),
    function_words=words("""
        bis und oder von der die das den dem des einen eine einer aber oben unten gegen wegen unter
        über hinter neben zwischen oder ohne bitte heute morgen werden wurde wurden waren haben
    """),
    suffixes=r"(?:ig|fach|mal(?:ig)?|[a-zäöü]+ig)(?:e[mnrs]?)?|stel",
    ordinal_nouns=r".*(?:geburtstag|jahrhundert|stock|etage|geschoss|klasse|platz|liga|weltkrieg"
    r"|advent|quartal|halbzeit|semester|jahrestag|jubiläum|auflage|spieltag|runde"
    r"|versuch)|mal|og|jh",
    sentence_openers=words("""
        der die das den dem ein eine einen ich du er sie es wir ihr man dann danach dort da hier
        heute morgen jetzt bitte danke vielen und aber oder doch also auch außerdem zudem im in am
        an auf bei bis für mit nach um vor von zum zur wenn falls als wie was wer wo wann warum
        welche ist sind hat haben hast kann können kannst soll möchten möchtest willst mein meine
        dein deine ihre unser unsere dies diese dieser dieses leider dafür damit dazu deshalb so
        nun noch alle alles gute guten viel nein ja anschließend zuerst bleiben nehmen gehen passt
    """),
    clause_openers=words("aber weil obwohl während sondern"),
    conjunctions=words("und oder"),
)
GERMAN = replace(
    _GERMANY,
    regions={
        "AT": replace(_GERMANY, locale="de_AT"),
        "CH": replace(_GERMANY, currencies={**_GERMANY.currencies, "Fr": "Franken"}),
    },
)
