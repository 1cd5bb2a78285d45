"""Spanish, with the pesos and decimal points of the Americas."""

import re
from dataclasses import replace

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.cldr.table import Gender, LanguageTable
from tts_service.text.wordlists import glossary, words

_FUNCTION_WORDS = words("""
    a al de del en y e o u por para con sin que se es son era fue está están hay ha han el la los
    las lo le un una más menos entre sobre hasta desde como si no ni su sus mi tu ya pero cada
    antes después tras mientras pues entonces sale llega tiene va hoy bajo aquí
""")
_STRESSED_A = words("agua águila ala alma ancla área arma aula ave hacha hada")


def _feminine(number: str, token: LinkedToken, gender: Gender) -> str:
    """Gives "un aula", and "doscientas mil personas", whose hundreds CLDR leaves masculine."""
    is_feminine = gender is Gender.FEMININE
    if number == "una" and token.next.lower in _STRESSED_A:
        return "un"
    return re.sub(r"ientos(?!.*ll[oó]n)", "ientas", number) if is_feminine else number


def _shortened(ordinal: str, token: LinkedToken, gender: Gender) -> str:
    """Gives "primer" and "tercer" before a noun."""
    following = token.next
    is_before_noun = len(following.text) > 2 and following.lower not in _FUNCTION_WORDS
    is_short = is_before_noun or token.text.endswith(("er", "ᵉʳ"))
    return re.sub(r"(?<=primer|tercer)o$", "", ordinal) if is_short else ordinal


def _denominator(value: int, cardinal: str, ordinal: str) -> str | None:
    if value > 100 and len(str(value).rstrip("0")) > 1:
        return None
    name = {2: "medio", 3: "tercio"}.get(value, ordinal)
    if 10 < value < 100:
        stem = cardinal.replace(" y ", "i").replace(" ", "").translate(str.maketrans("éó", "eo"))
        name = re.sub(r"a$|(?<=un)o$", "", stem) + "avo"
    return f"{name}/{name}s"


_SPANISH = LanguageTable(
    locale="es",
    respellings=[
        ("decimoprimer", "undécim"),
        ("decimosegund", "duodécim"),
        ("vigésim[oa] octav", "vigesimoctav"),
        ("octingésim", "octingentésim"),
        (r"^un (?=millonésim)|(?<=\w) (?=mil(?:lon)?ésim)", ""),
    ],
    inflect_cardinal=_feminine,
    inflect_ordinal=_shortened,
    ordinal_suffixes=dict.fromkeys(words("o ° er ro do to mo vo no os"), Gender.MASCULINE)
    | dict.fromkeys(words("a ra era da ta ma va na as"), Gender.FEMININE),
    minus="menos",
    comma="coma",
    point="punto",
    denominator=_denominator,
    half=lambda one, token, gender: "media" if gender is Gender.FEMININE else "medio",
    and_a_half=lambda whole, token, gender: (
        f"{whole} y {'media' if gender is Gender.FEMININE else 'medio'}"
    ),
    and_="y",
    to="a",
    against="a",
    out_of="sobre",
    per="por",
    times="vez/veces",
    of="de",
    marks=glossary("""
        . = punto, @ = arroba, / = barra, - = guion, _ = guion bajo, : = dos puntos,
        ? = signo de interrogación, # = almohadilla, % = por ciento, * = asterisco
    """),
    symbols=glossary("""
        + = más, − = menos, × * = por, ÷ = entre, & = y, ~ ≈ = aproximadamente, ± = más menos,
        < = menor que, > = mayor que, # № = número, @ = arroba
    """)
    | {"=": "es igual a"},
    scales=glossary("""
        k K = mil, M mill = millón/millones, bill = billón/billones, trill = trillón/trillones
    """),
    units=glossary("""
        hs hr hrs = hora/horas, seg = segundo/segundos, mins = minuto/minutos,
        t = tonelada/toneladas, cda cdas = cucharada/cucharadas, kms = kilómetro/kilómetros,
        cdta cdtas cdita = cucharadita/cucharaditas, ud uds = unidad/unidades,
        dB = decibelio/decibelios, Mbps = megabit por segundo/megabits por segundo
    """),
    currencies=glossary("""
        € EUR = euro/euros:céntimo/céntimos, $ US$ USD = dólar/dólares:centavo/centavos,
        £ GBP = libra/libras:penique/peniques, ¥ JPY = yen/yenes, ₩ = won/wones,
        ₡ = colón/colones, ₹ = rupia/rupias, kr = corona/coronas, ₧ ptas = peseta/pesetas,
        S/ = sol/soles:céntimo/céntimos, MX$ = peso/pesos:centavo/centavos,
        MXN = peso mexicano/pesos mexicanos:centavo/centavos
    """),
    cents_link="con",
    date_link="de",
    says_hours=False,
    minutes_link="y",
    day_periods=("de la mañana", "de la tarde", "de la noche"),
    time_cues=words("la las"),
    date_cues=words("el del al día fecha hasta desde"),
    code_cues=r"código|pin|clave|teléfono|tel|tfno|móvil|celular|whatsapp|ll[aá]m\w+|marque|marca"
    r"|pedido|referencia|cuenta|tarjeta|postal|cp|dni|iban|seguimiento|localizador|contacto",
    labels=words("""
        número núm nº n.º n° línea andén vía puerta sala habitación página pág capítulo tomo siglo
        siglos versión canal nivel paso opción piso planta asiento fila terminal artículo parte
        fase tipo año bus autobús tren vuelo mesa ruta zona temporada episodio
    """),
    kings=words("""
        felipe carlos alfonso fernando juan pablo luis enrique benedicto león pío pedro jaime jorge
    """),
    queens=words("isabel juana catalina maría"),
    last_ordinal_ruler=10,
    leading=glossary("""
        sr. = señor, sra. = señora, srta. = señorita, sres. = señores, dr. = doctor,
        dra. = doctora, D. = don, dña. Dª = doña,
        lic. = licenciado, ing. = ingeniero, prof. = profesor,
        profa. = profesora, av. avda. = avenida, C/ c/ = calle, pza. = plaza, ctra. = carretera,
        blvd. = bulevar, sta. = santa, sto. = santo, gral. = general, p.ej. = por ejemplo,
        ej. = ejemplo, vs. = versus
    """),
    trailing=glossary("""
        etc. = etcétera, aprox. = aproximadamente, Ud. Vd. = usted, Uds. Vds. = ustedes,
        EE.UU. EEUU = Estados Unidos, a.C. = antes de Cristo, d.C. = después de Cristo,
        tel. tfno. tlf. = teléfono, dpto. depto. = departamento, izq. izda. = izquierda,
        dcha. = derecha, nº n.º n° núm. nro. = número, pág. = página, págs. = páginas,
        máx. = máximo, mín. = mínimo, cía. = compañía, s/n = sin número, dto. = descuento,
        C.P. = código postal, incl. = incluido, S.A. = S A, S.L. = S L, admón. = administración,
        atte. = atentamente, Col. = colonia, esq. = esquina, pto. = punto, cta. = cuenta
    """),
    before_number=glossary("""
        No. = número, p. = página, pp. = páginas, art. = artículo, cap. = capítulo,
        vol. = volumen, ext. = extensión, hab. = habitación, apto. = apartamento, ref. = referencia,
        s. = siglo
    """),
    genders={
        Gender.MASCULINE: r"(?:día|mapa|planeta|sofá|avión|camión|avione|camione|.*(?:grama|blema)"
        r"|sistema|tema|idioma|clima|síntoma|turista|pijama|giga|mega"
        r"|dálmata|pirata|poeta|cometa|astronauta|atleta|poema|esquema|dilema|diploma|tranvía)s?",
        Gender.FEMININE: r".*(?:a|[cs]ión|[cs]ione|[dt]ad|[dt]ade|tud|tude|umbre)s?"
        r"|(?:vez|vece|noche"
        r"|tarde|calle|clase|parte|llave|fuente|frase|serie|mano|foto|moto|mujer|mujere|imagen|luz"
        r"|imágene|luce|flor|flore|red|rede|ley|leye|reunión|reunione|opinión|opinione|región|nube"
        r"|regione|base|fase|torre|nave|especie|suite|sede|orden|órdene|sucursal|sucursale"
        r"|señal|señale|piel|sal|crisis|dosis|tesis|voz|voce|cruz|cruce|nuez|nuece|pared|parede"
        r"|carne|leche|madre|muerte|gente|web|app|tablet|radio|bici|variable|clave|ave)s?",
    },
    plural_ending="s",
    articles=words("el la del al su mi tu un una"),
    hour_articles=words("la las"),
    function_words=_FUNCTION_WORDS,
    modifiers=words("mil gran grandes mejores"),
    ordinal_nouns="guerra|congreso|edición|aniversario|centenario|festival|premio|jornadas",
    sentence_openers=words("""
        el la los las un una yo tú él ella usted no sí en por para con de si pero y es está hay su
        mi tu se le lo me te este esta eso luego después ahora hoy mañana gracias qué cómo además
    """),
    clause_openers=words("pero porque aunque mientras"),
    conjunctions=words("y o"),
)
_PESOS = replace(_SPANISH, currencies={**_SPANISH.currencies, "$": _SPANISH.currencies["MX$"]})
SPANISH = replace(
    _SPANISH,
    regions={"ES": replace(_SPANISH, last_ordinal_day=0)}
    | dict.fromkeys(words("AR CL CO UY"), _PESOS)
    | dict.fromkeys(words("MX DO"), replace(_PESOS, groups_with_comma=True))
    | dict.fromkeys(
        words("419 GT HN NI PA PE PR SV US"), replace(_SPANISH, groups_with_comma=True)
    ),
)
