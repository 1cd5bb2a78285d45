"""The output of `onset bench`: a text report, and the raw samples as JSON."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from tts_service.tools.bench.runner import Run, Sample
from tts_service.tools.bench.summary import Spread, Summary, samples_needed, summarize
from tts_service.tools.bench.timeline import ClientOutcome, listen

PERCENTILES = (50, 90, 95, 99, 99.9)


def milliseconds(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{1000 * seconds:,.{1 if seconds < 0.1 else 0}f}"


def describe(summary: Summary) -> str:
    return "\n".join([*_counts(summary), "", *_table(summary), "", *_notes(summary)])


def generator_note(summary: Summary) -> str:
    facts = (
        f"used {summary.own_cpu_share:.0%} of a core and woke up to "
        f"{milliseconds(summary.own_delay.at_most(99))} ms late (p99)"
    )
    if summary.generator_kept_up:
        return f"The generator {facts}."
    return f"The generator did not keep up, and its delay is in these numbers: it {facts}."


def search_result(most: int, p99_ms: float, runs: Mapping[float, Run]) -> str:
    lines = [f"Most sessions with a p99 first sound within {p99_ms:g} ms and no gap: {most}"]
    if most and (turns := summarize(runs[most]).spoken) < samples_needed(99):
        lines.append(f"That rests on the worst of {turns} turns, which are too few for a p99.")
    if not all(summarize(run).generator_kept_up for load, run in runs.items() if load > most):
        lines.append("The generator fell behind above that, so the server may hold more.")
    return "\n".join(lines)


def raw(run: Run) -> dict[str, Any]:
    """A run's samples as JSON values. Times are in seconds."""
    return {
        "duration_s": run.duration_s,
        "generator": {"cpu_share": run.cpu_share, "delays_s": run.delays_s},
        "turns": [_raw_sample(sample) for sample in run.samples],
    }


def _raw_sample(sample: Sample) -> dict[str, Any]:
    is_spoken = sample.timeline.outcome is ClientOutcome.SPOKEN
    return {
        **asdict(sample.turn),
        "at": sample.due,
        "is_measured": sample.turn.is_measured,
        **(asdict(listen(sample.timeline)) if is_spoken else {}),
        **asdict(sample.timeline),
    }


def _counts(summary: Summary) -> Iterator[str]:
    yield (
        f"{summary.turns} turns: {summary.spoken} spoken, "
        f"{summary.refused} refused ({summary.refused_share:.1%}), {summary.failed} failed"
    )
    yield (
        f"{summary.with_gap} with a gap ({summary.gap_share:.1%}), "
        f"{summary.with_text_silence} with a silence from late text"
    )
    yield f"{summary.turns_per_s:.2f} turns and {summary.audio_per_s:.1f} audio seconds per second"


def _table(summary: Summary) -> Iterator[str]:
    def line(name: str, cells: list[str]) -> str:
        return f"{name:<16}" + "".join(f"{cell:>9}" for cell in cells)

    rows: dict[str, Spread] = {
        "first byte": summary.first_byte,
        "first sound": summary.first_sound,
        "500 ms of audio": summary.enough_audio,
        "jitter": summary.jitter,
        "gap length": summary.gap,
        "refusal": summary.refusal,
    }
    yield line("ms", [*(f"p{percent:g}" for percent in PERCENTILES), "max"])
    for name, spread in rows.items():
        if spread.values:
            values = [*map(spread.percentile, PERCENTILES), spread.worst]
            yield line(name, list(map(milliseconds, values)))


def _notes(summary: Summary) -> Iterator[str]:
    if short := [p for p in PERCENTILES if summary.spoken < samples_needed(p)]:
        needs = ", ".join(f"p{percent:g} needs {samples_needed(percent):,}" for percent in short)
        yield f"A dash means too few samples: {needs}."
    for error, count in sorted(summary.failures.items(), key=lambda item: -item[1])[:5]:
        yield f"{count} failed: {error}"
    yield generator_note(summary)
