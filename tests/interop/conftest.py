import pytest

from tests.interop.browsers import chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser
