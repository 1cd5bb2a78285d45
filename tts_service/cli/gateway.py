"""`onset gateway`: HTTP and WebSocket in front of a service that runs elsewhere."""

from collections.abc import Sequence

import click

from gateway_aio import GatewayLimits, Replicas, Settings, WebRtcSettings
from onset import Tls
from tts_service.cli.client_options import tls_options
from tts_service.cli.config_file import config_option
from tts_service.cli.options import option
from tts_service.cli.server_command import ServerCommand
from tts_service.cli.server_options import (
    LimitOverrides,
    build_limits,
    gateway_tls_options,
    host_option,
    http_port_option,
    limit_option,
    log_format_option,
    max_wait_option,
    origins_option,
    shutdown_options,
    webrtc_options,
    wyoming_options,
)
from tts_service.server.gateway import (
    GatewayAddresses,
    GatewayCertificates,
    GatewayListeners,
    WyomingSettings,
    gateway_alone,
)
from tts_service.server.shutdown import Launch, ShutdownSettings
from tts_service.server.tls import ServerTls


def _replicas(context: click.Context, parameter: click.Parameter, given: Sequence[str]) -> Replicas:
    try:
        return Replicas.parse(given)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command(name="gateway", cls=ServerCommand)
@config_option
@option(
    "--backend",
    required=True,
    multiple=True,
    callback=_replicas,
    metavar="HOST:PORT",
    help="A replica's gRPC address, or a name that resolves to several. Repeat it, or use commas.",
)
@host_option
@http_port_option
@webrtc_options
@wyoming_options
@max_wait_option
@origins_option
@gateway_tls_options
@tls_options("backend")
@limit_option(GatewayLimits)
@shutdown_options
@log_format_option
def command(
    backend: Replicas,
    host: str,
    http_port: int,
    webrtc: WebRtcSettings,
    wyoming: WyomingSettings | None,
    max_wait_ms: int,
    origins: Sequence[str],
    tls: ServerTls | None,
    backend_tls: Tls | None,
    limit_overrides: LimitOverrides,
    shutdown: ShutdownSettings,
    log_format: str,
) -> Launch[GatewayCertificates]:
    """Run the gateway (HTTP, WebSocket and the playground) alone, in front of replicas.

    They may start later, restart or grow in number. /readyz says whether any takes turns.
    SIGHUP reloads certificates.

    \b
    Examples:
      onset gateway --backend 127.0.0.1:50051,127.0.0.1:50052
      onset gateway --backend onset-speech:50051 --host 0.0.0.0
    """

    def announce(addresses: GatewayAddresses) -> None:
        click.echo(f"The gateway is listening on {addresses} for the service at {backend}")

    limits = build_limits(GatewayLimits, limit_overrides)
    certificates = GatewayCertificates(tls, backend_tls)
    settings = Settings(
        limits,
        frozenset(origins),
        tls.http if tls else None,
        lambda: certificates.backend,
        max_wait_ms=max_wait_ms,
        webrtc=webrtc,
    )
    listeners = GatewayListeners(host, http_port, settings, wyoming)
    application = gateway_alone(backend, listeners, certificates, announce)
    return Launch(application, certificates, "onset-gateway", log_format, shutdown)
