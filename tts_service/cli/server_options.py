"""Flags that `onset serve` and `onset gateway` share."""

import ipaddress
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, fields
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import click

from gateway_aio.origins import parse_origin
from gateway_aio.settings import IceServer, WebRtcSettings
from onset.transport.limits import DEFAULT_MAX_WAIT_MS
from onset.transport.security import key_metadata
from tts_service.cli.options import Command, file_option, grouped, option
from tts_service.server.addresses import LOOPBACK
from tts_service.server.gateway import WyomingSettings
from tts_service.server.logs import FORMATTERS
from tts_service.server.shutdown import ShutdownSettings
from tts_service.server.tls import ServerTls

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

AnyLimits = TypeVar("AnyLimits", bound="DataclassInstance")
LimitOverrides: TypeAlias = Iterable[tuple[str, float]]

PORT = click.IntRange(0, 65535)
_SECONDS = click.IntRange(0, 86_400)
_HIGHEST_LIMIT = 2**31 - 1  # The most that gRPC takes.


class _Parsed(click.ParamType[Any]):
    """A value that is read by a function, whose ValueError says what was expected."""

    envvar_list_splitter = ","

    def __init__(self, name: str, parse: Callable[[str], object]) -> None:
        self.name, self._parse = name, parse

    def convert(self, value: Any, param: Any, ctx: Any) -> object:
        try:
            return self._parse(value)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None


class _LimitOverride(click.ParamType[tuple[str, float]]):
    name = "NAME=VALUE"
    envvar_list_splitter = ","

    def __init__(self, defaults: Mapping[str, float]) -> None:
        self._defaults = defaults

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[str, float]:
        name, _, written = (part.strip() for part in value.partition("="))
        name = name.replace("-", "_")  # As with a config file's keys, either spelling will do.
        if name not in self._defaults:
            known = ", ".join(f"{name}={value:.10g}" for name, value in self._defaults.items())
            self.fail(f"there is no limit {name!r} here. The limits and their defaults: {known}")
        kind = type(self._defaults[name])
        try:
            number = kind(written)
        except ValueError:
            number = 0
        if not 0 < number <= _HIGHEST_LIMIT:
            wanted = "a whole number" if kind is int else "a number of seconds"
            self.fail(
                f"{name} must be {wanted} above 0 and up to {_HIGHEST_LIMIT}, not {written!r}"
            )
        return name, number


def limit_option(*kinds: type["DataclassInstance"]) -> Callable[[Command], Command]:
    """`--limit NAME=VALUE`, where NAME is a field of one of these dataclasses."""
    defaults = {name: value for kind in kinds for name, value in asdict(kind()).items()}
    return option(
        "--limit",
        "limit_overrides",
        type=_LimitOverride(defaults),
        multiple=True,
        help="Change a limit from docs/configuration.md, as in unary_characters=20000. Repeat it, "
        "or use commas in the variable, to change several.",
    )


def build_limits(kind: type[AnyLimits], overrides: LimitOverrides) -> AnyLimits:
    """An instance of `kind`, with the overrides that name its fields."""
    names = {field.name for field in fields(kind)}
    return kind(**{name: value for name, value in overrides if name in names})


def _service_tls(
    tls_cert: Path | None, tls_key: Path | None, client_ca: Path | None
) -> ServerTls | None:
    if tls_cert and tls_key:
        return ServerTls(tls_cert, tls_key, client_ca)
    if tls_cert or tls_key or client_ca:
        raise click.UsageError("TLS needs both --tls-cert and --tls-key.")
    return None


def _gateway_tls(tls_cert: Path | None, tls_key: Path | None) -> ServerTls | None:
    return _service_tls(tls_cert, tls_key, None)


def _wyoming(
    wyoming_port: int | None, wyoming_key: str | None, wyoming_zeroconf: bool
) -> WyomingSettings | None:
    if wyoming_port is None:
        if wyoming_key or wyoming_zeroconf:
            raise click.UsageError("--wyoming-key and --wyoming-zeroconf need --wyoming-port.")
        return None
    if wyoming_zeroconf and not find_spec("zeroconf"):
        raise click.UsageError("--wyoming-zeroconf needs: pip install 'onset-tts[zeroconf]'")
    try:
        key_metadata(wyoming_key)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--wyoming-key") from None
    return WyomingSettings(wyoming_port, wyoming_key, wyoming_zeroconf)


def _webrtc(
    webrtc_host: str | None,
    webrtc_port: int | None,
    webrtc_address: tuple[str, ...],
    ice_server: tuple[IceServer, ...],
) -> WebRtcSettings:
    return WebRtcSettings(webrtc_host, webrtc_port, webrtc_address, ice_server)


_IP_ADDRESS = _Parsed("IP", lambda written: str(ipaddress.ip_address(written.strip())))
_CERTIFICATE = (
    file_option("--tls-cert", "Serve only TLS, with this certificate chain in PEM."),
    file_option("--tls-key", "That certificate's private key."),
)
_CLIENT_CA = file_option("--client-ca", "gRPC callers must show a certificate from this CA.")

service_tls_options = grouped("tls", _service_tls, *_CERTIFICATE, _CLIENT_CA)
gateway_tls_options = grouped("tls", _gateway_tls, *_CERTIFICATE)
host_option = option("--host", default=LOOPBACK, help="The address to listen on.")
http_port_option = option(
    "--http-port",
    type=PORT,
    default=8080,
    metavar="PORT",
    help="For HTTP, WebSocket and the playground. 0 takes a free one.",
)
wyoming_options = grouped(
    "wyoming",
    _wyoming,
    option(
        "--wyoming-port",
        type=PORT,
        metavar="PORT",
        help="Also serve Home Assistant's protocol, usually on 10200. It has no keys or TLS. "
        "0 takes a free port.",
    ),
    option(
        "--wyoming-key",
        metavar="KEY",
        help="The API key that Wyoming's turns use, if the service has keys. Prefer the variable, "
        "as other users can see a flag.",
    ),
    option(
        "--wyoming-zeroconf",
        is_flag=True,
        help="Announce that port, so that Home Assistant finds it.",
    ),
)
webrtc_options = grouped(
    "webrtc",
    _webrtc,
    option(
        "--webrtc-host",
        type=_IP_ADDRESS,
        help="The address at which WebRTC listens for UDP. By default, where each offer arrives; "
        "behind a proxy on loopback, give 0.0.0.0.",
    ),
    option(
        "--webrtc-port",
        type=click.IntRange(1, 65535),
        metavar="PORT",
        help="The UDP port that all WebRTC peers share. By default, the HTTP port's number.",
    ),
    option(
        "--webrtc-address",
        type=_IP_ADDRESS,
        multiple=True,
        help="The address at which browsers reach that port, if a proxy or NAT hides it. Each "
        "gateway needs its own. Repeat it for several.",
    ),
    option(
        "--ice-server",
        type=_Parsed("URL", IceServer.parse),
        multiple=True,
        help="A server for pages whose network blocks UDP, as turn:USER:PASSWORD@HOST:PORT or "
        "stun:HOST:PORT. Every caller sees it, and the gateway never contacts it.",
    ),
)
origins_option = option(
    "--allow-origin",
    "origins",
    type=_Parsed("ORIGIN", parse_origin),
    multiple=True,
    help="Let pages at this origin, such as https://app.example.com, call from a browser. "
    "Repeat it for several, or give * for all.",
)
max_wait_option = option(
    "--max-wait-ms",
    type=click.IntRange(0, _HIGHEST_LIMIT),
    default=DEFAULT_MAX_WAIT_MS,
    metavar="MS",
    help="How long a unary call, an HTTP request or a Wyoming turn waits for room on a full "
    "server, unless it sets max_wait_ms. 0 refuses it at once, as streams are.",
)
log_format_option = option(
    "--log-format",
    type=click.Choice(list(FORMATTERS)),
    default="text",
    help="Of the lines on stderr.",
)
shutdown_options = grouped(
    "shutdown",
    ShutdownSettings,
    option(
        "--stop-delay-s",
        type=_SECONDS,
        default=0,
        metavar="S",
        help="After SIGTERM, say 'not ready' but take new turns for this long, so that a balancer "
        "has time to notice.",
    ),
    option(
        "--grace-s",
        type=_SECONDS,
        default=25,
        metavar="S",
        help="After that, how long running turns may take to finish.",
    ),
)
