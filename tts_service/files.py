"""Users' files: the default cache folder, and the encoding of a text file."""

import math
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import charset_normalizer

_WITH_BOM = ("utf_16", "utf_32")
_WITHOUT_BOM = ("utf_16_le", "utf_16_be")


def default_cache_dir() -> Path:
    """Where prepared voices are kept. On macOS, unlike platformdirs, it ignores XDG_CACHE_HOME."""
    if sys.platform == "darwin":
        return Path.home() / "Library/Caches/onset"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "onset"


def detect_encoding(data: bytes, code_pages: Sequence[str] = ()) -> str | None:
    """UTF-8, UTF-16, UTF-32 or one of `code_pages`. None if the data is valid in none of them.

    charset-normalizer's own ranking is unreliable on short text: it reads "café" in Windows-1252
    as Chinese in UTF-16, and refuses "£5". So it gets only the candidates that are possible, and
    the reading with the lowest code points wins.
    """
    # UTF-16 has a zero byte in each space and Latin letter. One stray zero, or padding, is not it.
    has_zeros = data.count(0) > 1 and data.rstrip(b"\0").count(0) > len(data) / 20
    if not has_zeros and _is_mostly_utf8(data):
        return "utf_8_sig"
    matches = charset_normalizer.from_bytes(
        data,
        threshold=math.inf,
        cp_isolation=[*_WITH_BOM, *(_WITHOUT_BOM if has_zeros else code_pages)],
        preemptive_behaviour=False,
    )
    best = min(matches, key=lambda match: len(match.output()), default=None)
    return best.encoding if best else None


def _is_mostly_utf8(data: bytes) -> bool:
    """Whether at least half of the bytes that are not ASCII are valid UTF-8."""
    valid, ascii_only = data.decode("utf-8", "ignore").encode(), data.decode("ascii", "ignore")
    return len(valid) - len(ascii_only) >= len(data) - len(valid)
