"""`Fields`, a lenient reader of JSON: unknown names are ignored, and null means absent."""

from collections.abc import Mapping
from typing import Any, TypeVar

from gateway_aio import json_codec
from gateway_aio.errors import bad_field, over_limit, quote

T = TypeVar("T")

_NAME_CHARACTERS = 256
_LARGEST_NUMBER = 2**32 - 1


class Fields:
    """A JSON object. Reading a value of the wrong type raises an error that names the field."""

    def __init__(self, values: Mapping[str, Any], path: str = "") -> None:
        self._values = values
        self._path = path

    @classmethod
    def of_frame(cls, frame: str | bytes) -> "Fields":
        return cls(json_codec.parse_object(frame))

    def get(self, name: str) -> Any:
        return self._values.get(name)

    def object(self, name: str) -> "Fields":
        return Fields(self._typed(name, (dict,), "an object") or {}, f"{self._path}{name}.")

    def flag(self, name: str) -> bool:
        return bool(self._typed(name, (bool,), "true or false"))

    def text(self, name: str) -> str:
        text: str = self._typed(name, (str,), "a string") or ""
        try:
            text.encode()
        except UnicodeEncodeError:
            raise bad_field(f"{self._path}{name} holds half of a surrogate pair") from None
        return text

    def name(self, name: str) -> str:
        """Reads a short string, such as an id."""
        if len(text := self.text(name)) > _NAME_CHARACTERS:
            raise over_limit(f"{self._path}{name} is longer than {_NAME_CHARACTERS} characters")
        return text

    def number(self, name: str) -> float | None:
        number: float | None = self._typed(name, (int, float), "a number")
        if number is not None and not 0 <= number <= _LARGEST_NUMBER:
            raise bad_field(f"{self._path}{name} is {quote(number)}, which is out of range")
        return number

    def integer(self, name: str) -> int | None:
        number = self.number(name)
        return None if number is None else round(number)

    def choice(self, name: str, options: Mapping[str, T]) -> T:
        """Looks a string up in `options`, whose first is the default."""
        if (chosen := self.get(name)) in (None, ""):
            return next(iter(options.values()))
        if not isinstance(chosen, str) or chosen not in options:
            raise bad_field(f"{self._path}{name} is {quote(chosen)}; allowed: {', '.join(options)}")
        return options[chosen]

    def _typed(self, name: str, types: tuple[type, ...], kind: str) -> Any:
        value = self._values.get(name)
        if value is not None and type(value) not in types:
            raise bad_field(f"{self._path}{name} must be {kind}, not {quote(value)}")
        return value
