"""Says how to install the optional packages that an engine needs."""

import json
import shlex
import sys
from importlib import metadata
from importlib.util import find_spec
from urllib.parse import unquote, urlsplit

from tts_service.errors import SetupError

DISTRIBUTION = "onset-tts"


def require_extra(extra: str, *modules: str) -> None:
    """Stop unless each of the top-level `modules` is installed. None of them is imported."""
    if not all(map(find_spec, modules)):
        command = shlex.join([sys.executable, "-m", "pip", "install", *_requirement(extra)])
        raise SetupError(f"This needs the {extra} extra. Install it with: {command}")


def _requirement(extra: str) -> list[str]:
    """The project is not on PyPI, so name the place that this copy was installed from."""
    try:
        record = metadata.distribution(DISTRIBUTION).read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        record = None
    if not record:
        return [f".[{extra}]"]
    origin = json.loads(record)
    url = origin["url"]
    if origin.get("dir_info", {}).get("editable"):
        return ["-e", f"{unquote(urlsplit(url).path)}[{extra}]"]
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return [f"{DISTRIBUTION}[{extra}] @ {url}"]
