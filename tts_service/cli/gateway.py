"""`onset gateway`: HTTP and WebSocket in front of a service that runs elsewhere."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

import click

import gateway_aio
from gateway_aio import Lifecycle, Limits, Replicas, Settings
from onset import Tls
from tts_service.cli.client_options import tls_options
from tts_service.cli.limits import Setting, limit_option, with_settings
from tts_service.cli.options import host_option, http_port_option, log_format_option, option
from tts_service.cli.origins import origins_option
from tts_service.server.shutdown import (
    Stopping,
    Tier,
    explaining_bind_failure,
    own_url,
    run_until_stopped,
    stopping_options,
)
from tts_service.server.tls import ServerTls, gateway_tls_options


def _replicas(context: click.Context, parameter: click.Parameter, given: Sequence[str]) -> Replicas:
    try:
        return Replicas.parse(given)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command(name="gateway")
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
@origins_option
@gateway_tls_options
@tls_options("backend")
@limit_option(Limits())
@stopping_options
@log_format_option
def command(
    backend: Replicas,
    host: str,
    http_port: int,
    origins: Sequence[str],
    tls: ServerTls | None,
    backend_tls: Tls | None,
    limit: Sequence[Setting],
    stopping: Stopping,
    log_format: str,
) -> None:
    """Run the gateway (HTTP, WebSocket and the playground) alone, in front of replicas.

    They may start later, restart or grow in number. /readyz says whether any takes turns.

    \b
    Examples:
      onset gateway --backend 127.0.0.1:50051,127.0.0.1:50052
      onset gateway --backend onset-speech:50051 --host 0.0.0.0
    """
    limits = with_settings(Limits(), limit)
    settings = Settings(limits, frozenset(origins), tls.http if tls else None, backend_tls)
    serving = _serving(backend, host, http_port, settings)
    run_until_stopped(serving, "onset-gateway", log_format, stopping)


@asynccontextmanager
async def _serving(
    backend: Replicas, host: str, port: int, settings: Settings
) -> AsyncIterator[Sequence[Tier]]:
    lifecycle = Lifecycle()
    async with AsyncExitStack() as stack:
        with explaining_bind_failure(host, port, "--http-port"):
            gateway = gateway_aio.serving(backend, host, port, settings, lifecycle)
            port = await stack.enter_async_context(gateway)
        url = own_url(host, port, is_secure=bool(settings.tls))
        click.echo(f"The gateway is listening on {url} for the service at {backend}")
        yield [lifecycle]
