"""`onset serve`: the service and its gateway in one process."""

import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

import gateway_aio
from tts_service.cli.config_file import config_option
from tts_service.cli.options import (
    cache_dir_option,
    file_option,
    option,
    pronunciations_option,
    runtime_option,
)
from tts_service.cli.server_command import ServerCommand
from tts_service.cli.server_options import (
    PORT,
    LimitOverrides,
    build_limits,
    host_option,
    http_port_option,
    limit_option,
    log_format_option,
    max_wait_option,
    origins_option,
    service_tls_options,
    shutdown_options,
    webrtc_options,
    wyoming_options,
)
from tts_service.engines.placement import AUTO, DEVICES
from tts_service.engines.registry import parse_spec
from tts_service.engines.watermark.voice import MODES
from tts_service.limits import Limits
from tts_service.rpc.servicer import SERVICE_NAME
from tts_service.scheduler.config import StepTable
from tts_service.server.app import Service, service_with_gateway
from tts_service.server.gateway import GatewayAddresses, GatewayListeners, WyomingSettings
from tts_service.server.settings import ServiceSettings
from tts_service.server.shutdown import Launch, ShutdownSettings

_DEFAULTS = ServiceSettings(cache_dir=Path())


class _CommaSeparated(click.types.StringParamType):
    def split_envvar_value(self, rv: str) -> list[str]:
        """Not at spaces, which a path may hold."""
        return [part.strip() for part in rv.split(",") if part.strip()]


class _VoiceSpec(_CommaSeparated):
    def relative_to(self, folder: Path, spec: str) -> str:
        """The spec, with its source taken from `folder` if that is a path."""
        engine, source = parse_spec(spec)
        location = source.location
        path = folder / os.path.expanduser(location)  # noqa: PTH111
        # Other engines' sources with a slash may be hub ids.
        is_path = location.startswith(".") or (engine == "piper" and os.sep in location)
        if not (is_path or path.suffix in (".onnx", ".json") or os.path.exists(path)):  # noqa: PTH110
            return spec
        return f"{source.name}={engine}:{path}#{source.variant}".removeprefix("=").removesuffix("#")


@click.command(name="serve", cls=ServerCommand)
@config_option
@option(
    "--voice",
    "voices",
    type=_VoiceSpec(),
    multiple=True,
    default=_DEFAULTS.voices,
    metavar="[NAME=]SOURCE[#SPEAKER]",
    help="A name from `onset voices`, the path of a Piper .onnx file, or kokoro:, mms: or "
    "omnivoice: and a hub id or folder. Repeat it, or use commas in the variable, to load several. "
    "The first is the default.",
)
@option(
    "--on-demand",
    type=_CommaSeparated(),
    multiple=True,
    metavar="PATTERN",
    help="Also offer the Piper voices whose names match, as in 'de_*' or '*'. Each is downloaded "
    "by its first turn, and unloaded when idle. Repeat it, or use commas in the variable.",
)
@host_option
@option(
    "--grpc-port",
    type=PORT,
    default=50051,
    metavar="PORT",
    help="For gRPC. 0 takes a free one.",
)
@http_port_option
@webrtc_options
@wyoming_options
@option(
    "--device",
    type=click.Choice(DEVICES),
    default=AUTO,
    help="Where voices run. auto takes an NVIDIA GPU if torch can use one.",
)
@runtime_option
@option(
    "--kokoro-exact",
    is_flag=True,
    help="Render Kokoro's clauses whole, which is exact but starts later, rather than stream them.",
)
@option(
    "--watermark",
    type=click.Choice(MODES),
    show_default="cloned, if the watermark extra is installed",
    help="Which voices carry Perth's watermark. `onset watermark` finds it.",
)
@option(
    "--slots",
    type=click.IntRange(1, 1024),
    show_default="one for each available core, or one on a GPU",
    metavar="N",
    help="How many model passes run at once on the device.",
)
@option(
    "--first-audio-ms",
    type=click.IntRange(min=1),
    default=_DEFAULTS.first_audio_ms,
    metavar="MS",
    help="The target for a new turn. One that would wait four times as long is refused.",
)
@max_wait_option
@option(
    "--cache-mb",
    type=click.IntRange(min=0),
    default=_DEFAULTS.cache_mb,
    metavar="MB",
    help="Memory for finished sentences, which are then repeated for free. 0 turns it off.",
)
@option(
    "--kv-cache-mb",
    type=click.IntRange(min=1),
    default=_DEFAULTS.kv_cache_mb,
    metavar="MB",
    help="Memory for the KV caches of autoregressive voices. A turn that would not fit is refused.",
)
@option(
    "--step-table",
    type=StepTable.parse,
    default="default",
    metavar="TABLE",
    help="For voices with steps: the most for each segment length. A preset (default, fast), or "
    "CHARACTERS:STEPS pairs and then the steps for longer ones, as in 10:6,25:10,16.",
)
@option(
    "--min-steps",
    type=click.IntRange(min=1),
    default=_DEFAULTS.min_steps,
    metavar="N",
    help="Under load, steps fall this far before a turn is refused.",
)
@file_option(
    "--key-file", "API keys, in TOML. Changes apply within 2 s. Without it, anyone may call."
)
@pronunciations_option
@origins_option
@service_tls_options
@limit_option(Limits, gateway_aio.GatewayLimits)
@shutdown_options
@cache_dir_option
@log_format_option
@option("--record-text", is_flag=True, help="Put what turns say into spans and log lines.")
def command(
    http_port: int,
    webrtc: gateway_aio.WebRtcSettings,
    wyoming: WyomingSettings | None,
    origins: Sequence[str],
    limit_overrides: LimitOverrides,
    shutdown: ShutdownSettings,
    log_format: str,
    **service_flags: Any,
) -> Launch[ServiceSettings]:
    """Run the speech service (gRPC) and its gateway (HTTP and WebSocket).

    A voice is downloaded and prepared the first time that it is named, and works offline from
    then on. SIGHUP reloads voices, pronunciations, keys and certificates.

    \b
    Examples:
      onset serve
      onset serve --voice kokoro
      onset serve --voice en_GB-cori-high --voice john=en_US-john-medium
      onset serve --voice ./my-voice.onnx --host 0.0.0.0
    """
    settings = ServiceSettings(limits=build_limits(Limits, limit_overrides), **service_flags)
    gateway_settings = gateway_aio.Settings(
        limits=build_limits(gateway_aio.GatewayLimits, limit_overrides),
        origins=frozenset(origins),
        tls=settings.tls.http if settings.tls else None,
        max_wait_ms=settings.max_wait_ms,
        webrtc=webrtc,
    )
    gateway = GatewayListeners(settings.host, http_port, gateway_settings, wyoming)
    # The example commands would fail against a server with keys or TLS.
    announce = partial(_announce, with_examples=not (settings.tls or settings.key_file))
    application = service_with_gateway(settings, gateway, announce)
    return Launch(application, settings, "onset", log_format, shutdown)


def _announce(service: Service, gateway: GatewayAddresses, with_examples: bool) -> None:
    names = ", ".join(voice.info.name for voice in service.voices if not voice.is_on_demand)
    if on_demand := sum(voice.is_on_demand for voice in service.voices):
        names += f", and {on_demand} on demand"
    examples = f""", or try:
  {_this_command()} say "Hello there." --server {service.address} -o hello.wav
  grpcurl -plaintext {service.address} {SERVICE_NAME}/ListVoices"""
    click.echo(
        f"""\
Onset is ready: gRPC on {service.address}, HTTP on {gateway}
Voices: {names}. Slots: {service.slots} on {service.placement.device}.

Open {gateway.url} for the playground{examples if with_examples else "."}"""
    )


def _this_command() -> str:
    """The command that runs `onset`. It is a path when `onset` is not on the PATH."""
    return "onset" if shutil.which("onset") else shlex.quote(sys.argv[0])
