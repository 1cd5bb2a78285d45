"""Text normalization: numbers, abbreviations and symbols become words.

`protocol` says what the front end needs of a language, and `registry` finds it by language tag.
A language with rules gives a table of them (`rules`) to the one engine (`engine`), as `en` does.
`cldr` is one such table for six languages. Any other gets `measures`, which names its units, or
else `generic`, which leaves the words to the voice.
"""
