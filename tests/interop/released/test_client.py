"""A release's own Python client works against the current server."""

from pathlib import Path

import pytest

from tests.interop.released.calls import KEY, call


@pytest.mark.parametrize("credential", ["key", "token"])
@pytest.mark.parametrize("transport", ["grpc", "http"])
def test_released_client_works(release, run_script, keyed_server, transport, credential):
    token = call(f"{keyed_server.http}/v1/tokens", {}).json()["token"]
    secret = KEY if credential == "key" else token

    imported = run_script(
        "use_client.py", getattr(keyed_server, transport), secret, release=release
    )

    assert Path(imported.strip()).is_relative_to(release)
