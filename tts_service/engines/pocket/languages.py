"""The languages of the makers' models. A model's name starts with its language's."""

from dataclasses import dataclass

from tts_service.text.language import primary_subtag


@dataclass(frozen=True, slots=True)
class Language:
    name: str
    tag: str
    preset: str
    """The makers' default for it."""
    sentence: str
    """To set a voice's level, and to warm up with."""


ENGLISH = Language("english", "en-US", "alba", "Good morning, how can I help you today?")
LANGUAGES = (
    ENGLISH,
    Language("dutch", "nl", "daan", "Goedemorgen, waarmee kan ik u vandaag helpen?"),
    Language("french", "fr", "estelle", "Bonjour, que puis-je faire pour vous ce matin?"),
    Language("german", "de", "juergen", "Guten Morgen, wie kann ich Ihnen heute helfen?"),
    Language("italian", "it", "giovanni", "Buongiorno, come posso aiutarla oggi?"),
    Language("portuguese", "pt", "rafael", "Bom dia, em que posso ajudar hoje?"),
    Language("spanish", "es", "lola", "Buenos días, en qué puedo ayudarle hoy?"),
)


def language_of_model(name: str) -> Language | None:
    return next((each for each in LANGUAGES if each.name == name.partition("_")[0]), None)


def language_of_tag(tag: str) -> Language | None:
    wanted = primary_subtag(tag)
    return next((each for each in LANGUAGES if primary_subtag(each.tag) == wanted), None)
