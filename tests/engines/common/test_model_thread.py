"""A model's thread. Stand-ins take the place of torch's streams; `test_cuda.py` has real ones."""

import gc
import threading
from itertools import cycle
from unittest.mock import Mock

import pytest
import torch

from tts_service.engines.common.model_thread import POOLED_STREAMS, ModelThread


@pytest.fixture
def current(monkeypatch):
    """Each thread's current stream. As in torch, the streams of a pool come round again."""
    pool, current = cycle([Mock() for _ in range(POOLED_STREAMS)]), threading.local()
    monkeypatch.setattr(torch.cuda, "Stream", lambda device: next(pool))
    monkeypatch.setattr(torch.cuda, "default_stream", Mock(return_value=Mock(name="default")))
    monkeypatch.setattr(torch.cuda, "set_stream", lambda stream: setattr(current, "stream", stream))
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    yield current
    torch.backends.cuda.enable_cudnn_sdp(True)


def test_all_work_runs_on_one_thread_that_ends_with_the_model(one_torch_thread):
    model = ModelThread("model", "cpu")
    with pytest.raises(ZeroDivisionError):
        model.run(divmod, 1, 0)
    (thread,) = {model.run(threading.current_thread) for _ in range(5)}
    assert thread is not threading.current_thread()
    del model
    gc.collect()
    thread.join(60)
    assert not thread.is_alive()


def test_on_a_gpu_work_runs_on_the_models_stream_and_is_waited_for(current):
    model = ModelThread("model", "cuda")
    model.stream.reset_mock()
    assert model.run(lambda: (current.stream, model.stream.synchronize.called)) == (
        model.stream,
        False,
    )
    model.stream.synchronize.assert_called_once()
    assert not torch.backends.cuda.cudnn_sdp_enabled()
    assert not torch.backends.cudnn.allow_tf32


def test_a_stream_is_never_shared_however_many_models_come_and_go(current):
    kept = ModelThread("kept", "cuda")
    for _ in range(2 * POOLED_STREAMS):
        assert ModelThread("passing", "cuda").stream not in (kept.stream, default_stream())
    others = [ModelThread("other", "cuda") for _ in range(POOLED_STREAMS - 1)]
    assert len({model.stream for model in [kept, *others]} - {default_stream()}) == POOLED_STREAMS
    assert ModelThread("one too many", "cuda").stream is default_stream()


def default_stream():
    return torch.cuda.default_stream()
