"""Portuguese. A tag with no region is Brazil's, as in CLDR."""

from dataclasses import replace

from tts_service.text.normalize.cldr.table import Gender, LanguageTable
from tts_service.text.wordlists import glossary, words


def _denominator(value: int, cardinal: str, ordinal: str) -> str:
    if value > 10 and value not in (100, 1000):
        return f"{cardinal} avos"
    name = {2: "meio", 3: "terço"}.get(value, ordinal)
    return f"{name}/{name}s"


_BRAZIL = LanguageTable(
    locale="pt",
    respellings=[(r"^uma? (?=[mb]ilionésim)", "")],
    largest_ordinal=10**6,
    ordinal_suffixes=dict.fromkeys(words("o ° os"), Gender.MASCULINE)
    | dict.fromkeys(words("a as"), Gender.FEMININE),
    minus="menos",
    comma="vírgula",
    denominator=_denominator,
    half=lambda one, token, gender: "meia" if gender is Gender.FEMININE else "meio",
    and_a_half=lambda whole, token, gender: (
        f"{whole} e {'meia' if gender is Gender.FEMININE else 'meio'}"
    ),
    and_="e",
    to="a",
    against="a",
    out_of="de",
    per="por",
    times="vez/vezes",
    of="de",
    marks=glossary("""
        . = ponto, @ = arroba, / = barra, - = hífen, _ = underline, : = dois pontos,
        ? = ponto de interrogação, # = cardinal, % = por cento, * = asterisco
    """),
    symbols=glossary("""
        + = mais, − = menos, × * = vezes, ÷ = dividido por, & = e, ~ ≈ = cerca de,
        ± = mais ou menos, < = menor que, > = maior que, § = parágrafo, # № = número, @ = arroba
    """)
    | {"=": "é igual a"},
    scales=glossary("""
        k K = mil, M mi = milhão/milhões, bi = bilhão/bilhões, tri = trilhão/trilhões
    """),
    units=glossary("""
        hs hr hrs = hora/horas, seg = segundo/segundos, t = tonelada/toneladas,
        kg Kg = quilo/quilos, ° º = grau/graus, un = unidade/unidades, dB = decibel/decibéis,
        Mbps = megabit por segundo/megabits por segundo
    """),
    currencies=glossary("""
        R$ BRL = real/reais:centavo/centavos, € EUR = euro/euros:centavo/centavos,
        $ US$ U$ USD = dólar/dólares:centavo/centavos, £ GBP = libra/libras:pêni/pence,
        ¥ JPY = iene/ienes
    """),
    cents_link="e",
    date_link="de",
    minutes_link="e",
    day_periods=("da manhã", "da tarde", "da noite"),
    time_cues=words("às das as à pelas"),
    date_cues=words("em dia até desde data"),
    code_cues=r"código|pin|senha|telefone|tel|celular|telemóvel|whatsapp|lig[ua]\w+|disque|pedido"
    r"|encomenda|protocolo|referência|conta|cartão|cep|cpf|cnpj|nif|iban|postal|rastreio",
    labels=words("""
        número nº n.º n° linha plataforma portão porta sala quarto página pág capítulo volume
        século séculos séc versão canal nível passo opção apartamento apto assento fila terminal
        artigo parte fase tipo ano dia bloco ônibus autocarro voo mesa temporada episódio
    """),
    kings=words("pedro joão paulo afonso manuel luís carlos henrique bento leão pio filipe josé"),
    queens=words("maria isabel elizabeth catarina"),
    last_ordinal_ruler=10,
    leading=glossary("""
        sr. = senhor, sra. sr.ª srª = senhora, srta. = senhorita, srs. = senhores, dr. = doutor,
        dra. dr.ª drª = doutora, prof. = professor, profa. prof.ª profª = professora,
        eng. = engenheiro, exmo. = excelentíssimo, exma. = excelentíssima, av. = avenida,
        R. = rua, pça. = praça, rod. = rodovia, trav. = travessa, sta. = santa, sto. = santo,
        D. = dom|dona, p.ex. = por exemplo, vs. = versus
    """),
    trailing=glossary("""
        etc. = et cetera, aprox. = aproximadamente, ex. = exemplo, nº n.º n° núm. = número,
        tel. = telefone, apto apt. = apartamento, pág. = página, págs. = páginas, séc. = século,
        ltda. Lda. = limitada, cia. = companhia, a.C. = antes de Cristo, d.C. = depois de Cristo,
        obs. = observação, máx. = máximo, mín. = mínimo, s/n = sem número, esq. = esquerdo,
        dto. = direito, r/c = rés do chão, depto. = departamento, vc = você
    """),
    before_number=glossary("""
        p. = página, pp. = páginas, art. = artigo, cap. = capítulo, vol. = volume,
        ap. = apartamento, ext. = extensão, n. = número, ref. = referência
    """),
    genders={
        Gender.MASCULINE: r"(?:dia|mapa|planeta|sofá|.*grama|problema|sistema|tema|idioma|clima"
        r"|sintoma|turista|cinema|motorista|giga|mega|coração|coraçõe|personagen"
        r"|dálmata|pirata|poeta|cometa|astronauta|atleta|poema|esquema|dilema|diploma|telefonema)s?",
        Gender.FEMININE: r".*(?:a|ã|[çs]ão|[çs]õe|dade|gem|gen|tude)s?|(?:vez|veze|noite"
        r"|tarde|parte"
        r"|chave|fonte|frase|série|mão|foto|moto|mulher|mulhere|luz|luze|flor|flore|rede|lei|cor"
        r"|core|colher|colhere|reunião|reuniõe|opinião|opiniõe|região|regiõe|questão|questõe|base"
        r"|fase|torre|ponte|árvore|equipe|classe|dose|suíte|mãe|ordem|orden|nuvem|nuven|chance"
        r"|voz|voze|análise|parede|crise|carne|dor|dore|filial|filiai|capital|capitai|ave|febre)s?",
    },
    plural_ending="s",
    articles=words("o no do ao na da seu sua meu minha um uma"),
    hour_articles=words("às das à pelas"),
    day_parts=words("manhã tarde noite madrugada meia"),
    function_words=words("""
        a à às ao aos de do da dos das em no na nos nas e ou por para com sem que se é são era foi
        está estão há o os as um uma mais menos entre sobre até desde como não mas cada antes depois
        após pois hoje amanhã fica chega passa pela pelas pelos
    """),
    modifiers=words("mil grande grandes melhores"),
    ordinal_nouns="guerra|congresso|edição|aniversário|festival",
    sentence_openers=words("""
        o a os as um uma eu ele ela você nós não sim em no na por para com de se mas e é está há seu
        sua meu este esta isso depois agora hoje amanhã obrigado obrigada qual como quer
    """),
    clause_openers=words("mas porque embora enquanto"),
    conjunctions=words("e ou"),
)
_PORTUGAL = replace(
    _BRAZIL,
    locale="pt_PT",
    last_ordinal_day=0,
    currencies={**_BRAZIL.currencies} | glossary("€ EUR = euro/euros:cêntimo/cêntimos"),
    date_cues=_BRAZIL.date_cues | {"a"},
)
PORTUGUESE = replace(_BRAZIL, regions=dict.fromkeys(words("PT AO CV GW MO MZ ST TL"), _PORTUGAL))
