"""Every build that this CPU can run. tests/interop/test_kernels.py has the others."""

import pytest

from tests.kernels.properties import SEEDS, check_every_seed
from tts_service.kernels import build
from tts_service.kernels.library import open_library
from tts_service.kernels.program import Program


@pytest.mark.usefixtures("one_torch_thread")
@pytest.mark.parametrize("check", SEEDS)
@pytest.mark.parametrize("variant", build.variants())
def test_each_operation_matches_torch(variant, check):
    if not (run_pass := open_library(build.library_path(variant))):
        pytest.skip(f"this CPU lacks {variant}")
    check_every_seed(check, lambda program: Program(program.ops, program.weights, run_pass))
