"""Lists the names that espeak says otherwise than the CMU Pronouncing Dictionary.

    python scripts/build_names.py cmudict.dict LICENSE /usr/share/dict/american-english-large

The first two files are CMUdict's. The third, from Debian's wamerican-large, only tells which words
are names: those that it has with a capital and never without. The sounds are American.
"""

import re
from collections import defaultdict
from pathlib import Path
from textwrap import indent
from typing import TextIO

import click

from tts_service.engines.common.phonemes.espeak import phonemize
from tts_service.engines.common.phonemes.hints import sounds_alike
from tts_service.text.normalize.en.accents import hint_for
from tts_service.text.wordlists import glossary, words

_OUTPUT = Path(__file__).parents[1] / "tts_service/text/normalize/en/data/cmudict_names.txt"
_IPA = glossary("""
    AA = ɑː, AE = æ, AH = ʌ, AH0 = ə, AO = ɔː, AW = aʊ, AY = aɪ, EH = ɛ, ER = ɜː, ER0 = ɚ, EY = eɪ,
    IH = ɪ, IY = iː, IY0 = i, OW = oʊ, OY = ɔɪ, UH = ʊ, UW = uː, CH = tʃ, DH = ð, G = ɡ, HH = h,
    JH = dʒ, NG = ŋ, R = ɹ, SH = ʃ, TH = θ, Y = j, ZH = ʒ
""")
_DOUBTFUL = words("""
    Abram Abyssinia Abyssinian Adan Adderley Adrienne Aeneas Agassiz Aguirre Agustin Albee Alcoa
    Almaty Alvah Amon Amundsen Angelico Angeline Angelita Angolan Angolans Annabelle Antigone
    Appalachia Aramaic Arizonan Arizonans Atacama Ayesha Bahia Balzac Bangladesh Bangladeshi
    Bangladeshis Barthes Bechtel Belarus Belgrade Bengal Benin Bergamo Betelgeuse Blanc Boleyn
    Bolognese Borges Boulanger Bowell Brescia Brezhnev Britney Bruxelles Bucharest Buckingham Caen
    Callie Canuck Canucks Carissa Castile Cebu Chagall Chalmers Chartres Chicagoan Chippendale
    Chopin Claymation Colin Colombo Corbusier Cowell Crichton Crisco Cuisinart Cunard Curitiba
    Cyclades Cyrano Czechoslovakian Daimler Darfur Darren Debussy Dejesus Delacruz Deleon Delmonico
    Deloris Desiree Devonshire Dilbert Dillinger Dunedin Eldon Elisha Elroy Eminem Englishmen
    Eritreans Eugenie Eure Ezekiel Fajardo Felipe Fijians Flaubert Freda Freudian Frisco Galle
    Gatorade Gauguin Gautier Geordie Ghana Gilbertine Gilead Giraud Grainger Greta Guadalupe Gujarat
    Hallie Hebei Hegel Hilfiger Hinduism Hispaniola Hyderabad Ilene Immanuel Inuit Inverness
    Islamabad Islamist Jacque Jacqueline Jacquelyn Jaime Jamar Jarrod Jedi Jemima Jerez Judie
    Justina Kasey Kazan Kerala Keven Koch Kyushu Lancashire Legendre Leibniz Leola Leona Leos
    Limoges Livermore Loewe Loire Louie Lupe Madeleine Mainz Manassas Marcelino Marcelo Marcie
    Marquita Maurine Mauritius Medici Medina Megan Melchior Merced Merida Merlot Metairie Metternich
    Michoacan Mideast Milosevic Moet Moldovan Msgr Nazism Nevil Nichole Nona Nyerere Olen Parisians
    Parnell Perceval Perrier Perugia Philippe Pinot Pinter Podunk Poisson Poitier Prius Provence
    Pyrenees Pythagoras Quinton Rapunzel Reade Reynaud Ringo Rocha Rodin Rogelio Rosamund Sadie
    Salisbury Samara Samaria Sancho Santeria Scalia Schelling Scorsese Shelia Shropshire Singapore
    Slovakian Spengler Spillane Superfund Sverige Swed Tahoe Tanzania Tanzanian Tchaikovsky Therese
    Thorndike Thur Treblinka Trieste Turing Tuskegee Tyre Urdu Urey Valenzuela Valium Valkyrie
    Viagra Vicente Vidal Viennese Villarreal Vincennes Vinci Virgie Westphalia Wilfredo Wiltshire
    Wuhan Xhosa Xiamen Xian Yazoo Zenger Zeno Zhengzhou Zika
""")
"""Entries that look like slips, or are no better than espeak's reading. Model-labelled."""
_SHORTEST = 4
"""Shorter entries are mostly abbreviations, such as "Jan" and "Ave"."""


def to_ipa(phones: list[str]) -> str:
    ipa = ""
    for phone in phones:
        name = phone.rstrip("012")
        ipa += {"1": "ˈ", "2": "ˌ"}.get(phone[-1], "") + _IPA.get(
            phone, _IPA.get(name, name.lower())
        )
    return re.sub("(ɚ|ɜː)(?=[ˈˌ]?[aeiouæɑɔəɛɪʊʌ])", r"\1ɹ", ipa)


def differs(said: str, sound: str) -> bool:
    """Whether a listener would hear another name, and not just another unstressed vowel."""
    return not sounds_alike(_blur(said), _blur(hint_for("", sound).american))


def _blur(ipa: str) -> str:
    ipa = re.sub("(?<!ˈ)(?:[æɑɛɔ]ː?|oʊ)", "ə", ipa.replace("ˌ", ""))
    for sounds, same in {"ɹɹ": "ɹ", "əɹ": "ɚ", "ˈæɹ": "ˈɛɹ", "jə": "iə", "z": "s"}.items():
        ipa = ipa.replace(sounds, same)
    return ipa


@click.command(help=__doc__)
@click.argument("cmudict", type=click.File(encoding="utf-8"))
@click.argument("licence", type=click.File(encoding="utf-8"))
@click.argument("word_list", type=click.File(encoding="utf-8"))
def main(cmudict: TextIO, licence: TextIO, word_list: TextIO) -> None:
    known = set(word_list.read().split()) - _DOUBTFUL
    sounds = defaultdict(list)
    for line in cmudict:
        word, *phones = line.partition("#")[0].split()
        word = word.partition("(")[0]
        is_name = word.capitalize() in known and word not in known
        if is_name and word.isalpha() and len(word) >= _SHORTEST:
            sounds[word.capitalize()].append(to_ipa(phones))
    entries = [
        f"{name} {known_sounds[0]}|\n"
        for (name, known_sounds), said in zip(
            sounds.items(), phonemize("en-us", sounds), strict=True
        )
        if known_sounds[0].count("ˈ") == 1
        and all(differs(said.strip(), sound) for sound in known_sounds)
    ]
    notice = f"From the CMU Pronouncing Dictionary, by scripts/build_names.py.\n\n{licence.read()}"
    header = indent(notice, "# ", lambda line: True).replace("# \n", "#\n")
    _OUTPUT.write_text(header + "".join(entries), "utf-8")


if __name__ == "__main__":
    main()
