"""The promise: whatever the traffic, no admitted listener whose text is on time runs dry.

Each seed draws a machine, a few kinds of caller, and from half to four times the load that the
machine can carry. Callers of one kind are alike, as those of one application are, so they pause
and resume together. For a long run: `python -m tests.scheduler.test_promise FIRST_SEED COUNT`.
"""

import math
import sys
from dataclasses import replace
from random import Random

import pytest

from tts_service.audio.types import Encoding
from tts_service.scheduler.config import SchedulerConfig
from tts_service.scheduler.request import Ordering
from tts_service.text.types import TextFormat
from tts_service.tools.simulation import Call, FakeVoice, Simulation, options

ON_TIME_S = 1.0
"""Text is on time if it comes this long before it is to be heard."""
MOST_CALLS = 60
PROMPTS = ["One moment.", "Please hold the line. We will be with you as soon as we can."]


def machine(random):
    """Slots, a voice, and the seconds of audio that they make in a second: 4 to 12."""
    if random.random() < 0.25:
        voice = FakeVoice("gpu", fixed_s=0.02, per_audio_s=0.06, max_batch=8, device="cuda")
        return {"cpu": 1, "cuda": 1}, voice, 12
    slots, cost = random.choice([(1, 0.08), (1, 0.16), (2, 0.16), (2, 0.25), (3, 0.25)])
    return {"cpu": slots}, FakeVoice("cpu", fixed_s=0.002, per_audio_s=cost), slots / cost


def kind_of_caller(random, voice):
    """A call at time zero, and about how long it speaks."""
    config = options(
        owner=random.choice("ab"),
        speed=random.choice([1, 1, 1, 0.5, 2]),
        max_lead_ms=random.choice([0, 0, 500, 2_000, 20_000]),
        start_delay_ms=random.choice([0, 0, 0, 6_000]),
        max_wait_ms=random.choice([0, 0, 10_000]),
        is_batch=random.random() < 0.1,
        encoding=random.choice([Encoding.PCM_S16LE, Encoding.PCM_S16LE, Encoding.MP3]),
    )
    seconds = [random.uniform(1, 8) for _ in range(random.choice([1, 2, 4, 20]))]
    opening = random.choice([[], [], [PROMPTS[0]], [PROMPTS[1]]])
    call = Call(voice, 0, [*opening, *seconds], config, on_time_s=ON_TIME_S)
    match random.choice(["whole", "tool", "pause", "tokens", "breaks", "prompt", "reply"]):
        case "tool":
            call.text_delays = [0, random.choice([2, 5, 12, 40])]
        case "pause":
            paused_at = random.uniform(0.5, 4)
            call.pauses = [(paused_at, paused_at + random.choice([1, 5, 20, 45]))]
        case "tokens":
            call.word_delay = 0.05
        case "breaks":
            call.config = replace(config, text_format=TextFormat.SSML)
            silence = '<break time="10s"/>' * random.randint(1, 5)
            call.sentences = ["<speak>", silence, *call.sentences, "</speak>"]
        case "prompt":
            call.sentences = [PROMPTS[1]] * len(seconds)
        case "reply":
            call.config = replace(config, ordering=Ordering("", 0), start_delay_ms=0, max_wait_ms=0)
    return call, sum(seconds) / config.speed


def traffic(random, voice, capacity):
    calls, kinds = [], random.randint(1, 3)
    for _ in range(kinds):
        model, spoken_s = kind_of_caller(random, voice)
        rate = random.uniform(0.5, 4) * capacity / spoken_s * random.choice([1, 1, 10])
        at, resume_together = random.uniform(0, 10), random.random() < 0.5
        for _ in range(MOST_CALLS // kinds):
            at += random.expovariate(rate)
            call = replace(model, at=at)
            if resume_together:
                late_s = -at % 15
                call.text_delays = [delay and delay + late_s for delay in call.text_delays]
                call.pauses = [(start, end + late_s) for start, end in call.pauses]
            if call.config.ordering:
                calls += reply(call, random)
            else:
                call.cancel_after = random.uniform(0, 10) if random.random() < 0.1 else math.inf
                calls.append(call)
    return calls


def reply(call, random):
    """The call's text as up to three calls under one ordering key."""
    parts, at = [], call.at
    for index in range(min(3, len(call.sentences))):
        config = replace(call.config, ordering=Ordering(f"reply at {call.at}", index))
        follows = parts[-1] if parts else None
        sentences = call.sentences[index::3]
        parts.append(replace(call, at=at, sentences=sentences, config=config, follows=follows))
        at += random.choice([0, 0.5, 2.5])
    return parts


def play(seed):
    random = Random(seed)
    slots, voice, capacity = machine(random)
    cache_bytes = random.choice([0, 2**20])
    simulation = Simulation(SchedulerConfig(slots), voice, seed=seed, cache_bytes=cache_bytes)
    return simulation.run(traffic(random, voice, capacity))


def broken_promises(calls):
    endings = {"finished", "cancelled", "OVERLOADED", "INDEX_MISSING"}
    return [
        call
        for call in calls
        if (call.gaps and not call.config.is_batch)
        or call.outcome not in endings
        or (call.outcome == "OVERLOADED" and call.listener.heard)
    ]


@pytest.mark.parametrize("seed", range(30))
def test_no_listener_whose_text_is_on_time_runs_dry(seed):
    calls = play(seed)
    assert any(call.outcome == "finished" for call in calls)
    assert not broken_promises(calls)


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    heard = failures = 0
    for seed in range(first, first + count):
        calls = play(seed)
        heard += sum(bool(call.listener.heard) for call in calls)
        if broken := broken_promises(calls):
            failures += 1
            print(f"seed {seed}: {len(broken)} of {len(calls)} calls", flush=True)
    print(f"{failures} of {count} seeds failed; {heard} listeners")
    sys.exit(bool(failures))
