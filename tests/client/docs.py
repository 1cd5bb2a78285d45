"""The code blocks of docs/clients.md, pointed at a test's server."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def blocks(language):
    page = (ROOT / "docs/clients.md").read_text()
    found = re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert found
    return found


def aimed_at(server, code):
    return code.replace("127.0.0.1:50051", server.grpc)
