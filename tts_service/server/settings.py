"""The speech service's settings, with their defaults."""

from dataclasses import dataclass, field
from pathlib import Path

from onset.transport.limits import DEFAULT_MAX_WAIT_MS
from tts_service.engines.placement import AUTO
from tts_service.engines.registry import DEFAULT_VOICE
from tts_service.limits import Limits
from tts_service.scheduler.config import (
    DEFAULT_KV_CACHE_MB,
    DEFAULT_MIN_STEPS,
    DEFAULT_TABLE,
    StepTable,
)
from tts_service.server.addresses import LOOPBACK
from tts_service.server.tls import ServerTls


@dataclass(frozen=True, slots=True)
class ServiceSettings:
    """One field for each flag of `onset serve` that concerns the service.

    The defaults suit a service inside another program, which takes a free port and the CPU. The
    flags have the same defaults, except for those two.
    """

    cache_dir: Path
    voices: tuple[str, ...] = (DEFAULT_VOICE,)
    on_demand: tuple[str, ...] = ()
    host: str = LOOPBACK
    grpc_port: int = 0
    device: str = "cpu"
    runtime: str = AUTO
    kokoro_exact: bool = False
    watermark: str | None = None
    slots: int | None = None
    """None: one for each available core, or one on a GPU."""
    first_audio_ms: int = 100
    max_wait_ms: int = DEFAULT_MAX_WAIT_MS
    cache_mb: int = 64
    kv_cache_mb: int = DEFAULT_KV_CACHE_MB
    step_table: StepTable = DEFAULT_TABLE
    min_steps: int = DEFAULT_MIN_STEPS
    record_text: bool = False
    limits: Limits = field(default_factory=Limits)
    key_file: Path | None = None
    pronunciations: Path | None = None
    tls: ServerTls | None = None
