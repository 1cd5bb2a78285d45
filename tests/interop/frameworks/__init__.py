"""Programs that use third-party clients. They run in an environment of their own."""

import json
import os
import subprocess
from pathlib import Path

PYTHON = Path(__file__).parents[3] / ".tools/frameworks/bin/python"
OFFLINE = {
    "NO_PROXY": "127.0.0.1",
    "OTEL_SDK_DISABLED": "true",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
}


def run(*arguments):
    assert PYTHON.exists(), "`make test-interop` makes this environment"
    command = [PYTHON, *map(str, arguments)]
    result = subprocess.run(command, env=os.environ | OFFLINE, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def run_program(name, *arguments):
    """What one of the programs in this folder printed, as JSON."""
    return json.loads(run(Path(__file__).with_name(name), *arguments))
