import os
import weakref

from tts_service.engines.common.sharing import shared_while_used


@shared_while_used
class Model:
    def __init__(self, path, device):
        self.device = device


def test_a_model_is_shared_until_its_file_changes_and_freed_with_its_last_user(tmp_path):
    (weights := tmp_path / "weights").touch()
    for path in (weights, tmp_path):
        model = Model(path, "cpu")
        assert Model(path, "cpu") is model is not Model(path, "cuda")
        os.utime(weights, (0, weights.stat().st_mtime + 1))
        assert Model(path, "cpu") is not model
        reference = weakref.ref(model)
        del model
        assert reference() is None
