"""Programs that use third-party clients. They run in an environment of their own."""

import asyncio
import json
import os
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

from tests.support.docs import ROOT
from tests.support.waiting import PATIENCE_S

PYTHON = ROOT / ".tools/frameworks/bin/python"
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


class Puppet:
    """A program in this folder that runs scenarios on demand. See puppet.py."""

    def __init__(self, name, **environment):
        self._command = [PYTHON, Path(__file__).with_name(name)]
        self._environment = os.environ | OFFLINE | {"PYTHONPATH": str(ROOT)} | environment
        self._process = None

    @asynccontextmanager
    async def scenario(self, scenario, **arguments):
        """Yields the scenario's report, while its client is still connected."""
        self._process = self._process or self._start()
        try:
            report = await self._ask(json.dumps({"scenario": scenario, **arguments}))
            assert report is not None, "the scenario ended with nothing to report"
            yield report
            await self._ask("")
        except BaseException:
            self.close()
            raise

    def close(self):
        if process := self._process:
            self._process = None
            process.kill()
            process.communicate()

    def _start(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return subprocess.Popen(self._command, text=True, env=self._environment, **pipes)

    async def _ask(self, line):
        print(line, file=self._process.stdin, flush=True)
        reading = asyncio.to_thread(self._process.stdout.readline)
        return json.loads(await asyncio.wait_for(reading, PATIENCE_S))
