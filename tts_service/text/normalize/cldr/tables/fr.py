"""French, with the "septante" and "nonante" of Belgium and Switzerland."""

from dataclasses import replace

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.cldr.table import Gender, LanguageTable
from tts_service.text.wordlists import glossary, words

_PARTS = {2: "demi/demis", 3: "tiers", 4: "quart/quarts"}


def _second(ordinal: str, token: LinkedToken, gender: Gender) -> str:
    return {"2nd": "second", "2d": "second", "2nde": "seconde", "2de": "seconde"}.get(
        token.text, ordinal
    )


_FRANCE = LanguageTable(
    locale="fr",
    respellings=[("-et-", " et "), ("cent et unième", "cent unième"), ("^un (?=milli.*ième)", "")],
    inflect_ordinal=_second,
    ordinal_suffixes=dict.fromkeys(words("e è ème eme ième es èmes nd nde d de"))
    | dict.fromkeys(words("er ier ers o"), Gender.MASCULINE)
    | dict.fromkeys(words("re ère ere res ères"), Gender.FEMININE),
    minus="moins",
    comma="virgule",
    longest_decimals=3,
    singular_below_two=True,
    denominator=lambda value, cardinal, ordinal: _PARTS.get(value, f"{ordinal}/{ordinal}s"),
    half=lambda one, token, gender: f"{one} demi",
    and_a_half=lambda whole, token, gender: f"{whole} et demi",
    and_="et",
    to="à",
    against="à",
    out_of="sur",
    per="par",
    times="fois",
    of="de",
    elisions=[("^de (?=[aeéiouh])", "d'")],
    marks=glossary("""
        . = point, @ = arobase, / = slash, - = tiret, _ = tiret bas, : = deux-points,
        ? = point d'interrogation, # = dièse, % = pour cent, * = étoile
    """),
    symbols=glossary("""
        + = plus, − = moins, × * = fois, ÷ = divisé par, & = et, ~ ≈ = environ, ± = plus ou moins,
        < = inférieur à, > = supérieur à, § = paragraphe, # № = numéro, @ = arobase
    """)
    | {"=": "égale"},
    scales=glossary("""
        k K = mille, M Mio = million/millions, Md Mds Mrd = milliard/milliards
    """),
    units=glossary("""
        mn = minute/minutes, j = jour/jours, t = tonne/tonnes, Ko ko = kilooctet/kilooctets,
        Mo = mégaoctet/mégaoctets, Go = gigaoctet/gigaoctets, To = téraoctet/téraoctets,
        kWh = kilowattheure/kilowattheures, dB = décibel/décibels, cts = centime/centimes,
        pers = personne/personnes, Mbps = mégabit par seconde/mégabits par seconde
    """),
    currencies=glossary("""
        € EUR = euro/euros:centime/centimes, $ USD = dollar/dollars, £ GBP = livre/livres,
        ¥ JPY = yen/yens, CHF = franc suisse/francs suisses
    """),
    time_cues=words("vers"),
    date_cues=words("le du au jusqu'au"),
    code_cues=r"code|pin|téléphone|tél|portable|appel\w+|composez?|commande|référence|dossier|colis"
    r"|compte|carte|iban|suivi",
    dictates_pairs=True,
    labels=words("""
        numéro n° nº voie quai ligne porte salle chambre page chapitre tome acte version canal
        niveau étape option article partie phase type terminal place rang bus tram vol table zone
        saison épisode
    """),
    kings=words("""
        louis charles henri françois napoléon philippe paul jean-paul benoît léon pie albert
    """),
    queens=words("élisabeth elizabeth elisabeth catherine"),
    last_ordinal_ruler=1,
    leading=glossary("""
        M. Mr = monsieur, MM. = messieurs, Mme Mᵐᵉ = madame, Mmes Mᵐᵉˢ = mesdames,
        Mlle Mˡˡᵉ = mademoiselle, Mlles Mˡˡᵉˢ = mesdemoiselles, Dr Dʳ = docteur,
        Drs Dʳˢ = docteurs, Dre Dʳᵉ = docteure, Pr = professeur, Mgr = monseigneur, St = saint,
        Ste = sainte, av. = avenue, bd boul. bld = boulevard, pl. = place, rte = route,
        c.-à-d. c-à-d càd = c'est-à-dire, p.ex. = par exemple, cf. = confer, vs = versus,
        imp. = impasse, fg = faubourg
    """),
    trailing=glossary("""
        etc. = et cetera, env. = environ, ex. = exemple, n° nº = numéro, tél. = téléphone,
        rdv RDV = rendez-vous, svp SVP s.v.p. = s'il vous plaît, stp STP = s'il te plaît,
        av.J.-C. = avant Jésus-Christ, apr.J.-C. = après Jésus-Christ, appt apt. = appartement,
        bât. = bâtiment, réf. = référence, max. = maximum, Cie = compagnie,
        c.à.s. càs = cuillère/cuillères à soupe, c.à.c. càc = cuillère/cuillères à café
    """),
    before_number=glossary("""
        p. = page, pp. = pages, art. = article, chap. = chapitre, vol. = volume, no. = numéro
    """),
    after_ordinal=glossary("s = siècle, arr = arrondissement, ét = étage, éd = édition"),
    genders={
        Gender.MASCULINE: r"(?!(?:page|image|plage|cage|crème|paire|affaire|histoire|victoire)s?$)"
        r"(?:.*(?:age|ège|isme|ème|mètre|gramme|aire|oire|phone|scope)|litre|livre"
        r"|verre|groupe|compte|article|exemple|titre|nombre|membre|homme|texte|service|site|centre"
        r"|siècle|kilo\w+|véhicule|musée|lycée|ordre|chiffre|modèle|poste|risque|cycle|dimanche|thé"
        r"|adulte|élève|hectare|trimestre|semestre|chapitre|arbre|billet|avion|camion|million"
        r"|.*litre|cube|disque|meuble|rôle|signe|code|type|acte|monde|pouce|centime|programme|été"
        r"|côté|comité|invité|député|pâté|.*octet|bagage|domaine|timbre|légume|mille|dialogue)s?",
        Gender.FEMININE: r"(?:.*(?:e|ion|té|aison)|nuit|fois|main|fleur|eau|clé|clef|photo|vidéo"
        r"|part|dent|sœur|pizza|moto|auto|chanson|boisson|leçon|erreur|couleur|valeur|voix|noix"
        r"|souris|peur|odeur|douleur|chaleur|longueur|fin|mer|cour|loi|forêt|peau|radio|appli|promo"
        r"|c)s?",
    },
    plural_ending="s",
    articles=words("le la du au"),
    function_words=words("""
        à au aux de du des en et ou par pour avec sans sur sous dans que qui ne se ce est sont a ont
        le la les un une plus moins entre contre comme si mais puis vers chaque arrive reste
    """),
    modifiers=words("autre autres même jeune simple"),
    ordinal_nouns="s|siècles?|arrondissement|république|millénaire",
    sentence_openers=words("""
        le la les l un une des je j tu il elle on nous vous ils elles ce c cela ça cette en dans
        pour avec si mais et puis ensuite votre vos mon ma merci voici quel quelle est-ce à
    """),
    clause_openers=words("mais car puisque tandis"),
    conjunctions=words("et ou"),
)
FRENCH = replace(
    _FRANCE,
    regions={
        "BE": replace(_FRANCE, locale="fr_BE"),
        "CH": replace(
            _FRANCE, locale="fr_CH", currencies={**_FRANCE.currencies, "CHF": "franc/francs"}
        ),
    },
)
