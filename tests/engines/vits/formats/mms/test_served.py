import grpc
import pytest

from onset.v1 import tts_pb2_grpc
from tests.support.calls import failure_of, streamed, synthesize
from tests.support.servers import running_server


@pytest.mark.usefixtures("mms_voice")
async def test_a_checkpoint_is_served(mms_folder, mms_cache):
    with running_server("--voice", f"mms:{mms_folder}#1", "--cache-dir", mms_cache) as server:
        async with grpc.aio.insecure_channel(server.grpc) as channel:
            stub = tts_pb2_grpc.TextToSpeechServiceStub(channel)
            failure = await failure_of(synthesize(stub, "Sag Привет."))
            figures = await streamed(stub, "Es sind 21 Grad.", seed=1)
            words = await streamed(stub, "Es sind einundzwanzig Grad.", seed=1)

    assert (failure.reason, "'Привет" in failure.message) == ("BAD_FIELD", True)
    assert figures.all("started")[0].voice == "mms-tts-deu"
    assert len(figures.audio) > 1000
    assert figures.audio == words.audio
    (segment,) = figures.all("segment")
    assert [word.text for word in segment.words] == ["Es", "sind", "21", "Grad"]
    assert max(segment.words, key=lambda word: word.end_ms - word.start_ms).text == "21"
