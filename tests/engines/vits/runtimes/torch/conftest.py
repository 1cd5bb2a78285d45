import pytest


@pytest.fixture(scope="module", autouse=True)
def _on_one_thread(one_torch_thread):
    pass
