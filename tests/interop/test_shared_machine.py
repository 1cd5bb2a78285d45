"""Several replicas that share one machine, and its prepared voices, behind the gateway."""

import asyncio
import os
from contextlib import ExitStack

import numpy as np
import pytest
import torch

import onset
from tests.engines.speaking import cache_for, model_path
from tests.support.servers import NEVER_FULL, running_gateway, running_server
from tests.support.signal import snr_db
from tests.support.waiting import eventually
from tests.telemetry.tiers import scrape, total

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
async def test_each_takes_its_own_cores_and_they_sound_alike(device):
    cores = sorted(os.sched_getaffinity(0))
    flags = "--voice", model_path("x_low"), "--cache-dir", cache_for("x_low"), "--cache-mb", 0
    with ExitStack() as stack:
        replicas = [
            stack.enter_context(
                running_server(
                    *flags, "--device", device, program=["taskset", "-c", n, *NEVER_FULL]
                )
            )
            for n in (cores[0], cores[-1])
        ]
        gateway = stack.enter_context(running_gateway(",".join(each.grpc for each in replicas)))

        def on_each(metric, **labels):
            return [total(scrape(replica.http), metric, **labels) for replica in replicas]

        assert (
            on_each("onset_slots", device="cpu") == on_each("onset_slots", device=device) == [1, 1]
        )
        takes = []
        async with onset.AsyncClient(gateway.http) as client:

            async def both_have_spoken():
                calls = (client.synthesize("Please hold on.", seed=1) for _ in range(4))
                takes.extend(await asyncio.gather(*calls))
                return all(on_each("onset_turns_total", outcome="finished"))

            await eventually(both_have_spoken)
    first, *others = (np.frombuffer(take.audio, "<i2").astype(float) for take in takes)
    assert min(snr_db(first, other) for other in others) > 40
