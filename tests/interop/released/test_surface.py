"""Every released name, signature, command, flag, variable and default is still there."""

import json
from pathlib import Path

from tests.interop.released.calls import HERE


def test_package_keeps_its_names_signatures_and_fields(release, run_script):
    released = json.loads(run_script("describe.py", "package", release=release))
    current = json.loads(run_script("describe.py", "package"))

    assert {
        "onset.Client defaults retries to 3",
        "onset.AsyncClient.synthesize is async",
        "onset.Word takes end_ms at position 4",
        "onset.Options[encoding] may be mulaw",
        "onset.errors.OnsetError.retryable exists",
        "onset.v1.tts_pb2.Word.text is field 1 of type 9",
        "onset.v1.tts_pb2_grpc.TextToSpeechServiceStub exists",
    } <= set(released["offers"])
    check_compatible(release, released, current)


def test_commands_keep_their_flags_variables_and_defaults(release, run_script):
    released = json.loads(
        run_script("describe.py", "commands", release / "pyproject.toml", release=release)
    )
    current = json.loads(run_script("describe.py", "commands", HERE.parents[2] / "pyproject.toml"))

    assert {
        "onset serve --grpc-port defaults to 50051",
        "onset serve --runtime may be onnx",
        "onset serve --voice splits ONSET_VOICE at ','",
        "onset serve --voice does not split ONSET_VOICE at ' '",
        "onset gateway --limit queued_turns defaults to 64.0",
        "onset say -o is set by ONSET_SAY_OUTPUT",
        "onset bench --rate is set by ONSET_BENCH_RATE",
        "onset voices fetch argument 0 repeats",
    } <= set(released["offers"])
    check_compatible(release, released, current)


def check_compatible(release, released, current):
    assert Path(released["file"]).is_relative_to(release)
    assert not Path(current["file"]).is_relative_to(release)
    broken = [f"no longer true: {each}" for each in {*released["offers"]} - {*current["offers"]}]
    for path, needed in released["requires"].items():
        added = set(current["requires"].get(path, ())) - set(needed)
        broken += [f"{path} now requires {name}" for name in added]
    for path, (low, high) in released["ranges"].items():
        now_low, now_high = current["ranges"].get(path, (low, high))
        if now_low > low or now_high < high:
            broken.append(f"{path} took {low} to {high}, and now takes {now_low} to {now_high}")
    assert not broken, "\n".join(sorted(broken))
