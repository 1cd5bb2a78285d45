"""Reads written English aloud: figures, abbreviations and symbols become words.

`normalizer` walks a sentence and gives each token to the first rule in `table` that takes it.
To add a rule, write it in its family's module and give it a place in the table.
"""

from tts_service.text.normalize.en.hints import say_as
from tts_service.text.normalize.en.normalizer import Reading, normalize

__all__ = ["Reading", "normalize", "say_as"]
