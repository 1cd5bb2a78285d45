"""The measures that a GPU's autoscaler reads."""

import onset
from tests.support.waiting import wait_until
from tests.telemetry.tiers import scrape, total


async def test_load_grows_only_while_there_is_a_listener(server):
    def read():
        samples = scrape(server.http)
        return [total(samples, f"onset_{name}_seconds_total") for name in ("load", "loop_busy")]

    def is_idle():
        return not total(scrape(server.http), "onset_turns_open")

    async def load_at_the_next_sample():
        _, loop_s = read()
        await wait_until(lambda: read()[1] > loop_s)
        return read()[0]

    await wait_until(is_idle)
    at_rest = await load_at_the_next_sample()
    async with onset.AsyncClient(server.grpc) as client:
        text = " ".join(f"This is sentence {number} of many." for number in range(100))
        async for event in client.stream(text, max_lead_ms=1000):
            if isinstance(event, onset.Audio) and read()[0] > at_rest:
                break
    await wait_until(is_idle)
    after = await load_at_the_next_sample()
    assert at_rest < after == await load_at_the_next_sample()
