"""Users' files: the default cache folder."""

import os
import sys
from pathlib import Path


def default_cache_dir() -> Path:
    """Where prepared voices are kept. On macOS, unlike platformdirs, it ignores XDG_CACHE_HOME."""
    if sys.platform == "darwin":
        return Path.home() / "Library/Caches/onset"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "onset"
