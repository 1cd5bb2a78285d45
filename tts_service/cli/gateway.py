"""`onset gateway`: HTTP and WebSocket in front of a service that runs elsewhere."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

import click

import gateway_aio
from gateway_aio import Replicas
from tts_service.cli.lifecycle import (
    Stopping,
    Tier,
    explaining_bind_failure,
    reachable,
    run_until_stopped,
    stopping_options,
)
from tts_service.cli.options import host_option, http_port_option, log_format_option, option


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
@stopping_options
@log_format_option
def command(
    backend: Replicas, host: str, http_port: int, stopping: Stopping, log_format: str
) -> None:
    """Run the gateway (HTTP, WebSocket and the playground) alone, in front of replicas.

    They may start later, restart or grow in number. /readyz says whether any takes turns.

    \b
    Examples:
      onset gateway --backend 127.0.0.1:50051,127.0.0.1:50052
      onset gateway --backend onset-speech:50051 --host 0.0.0.0
    """
    run_until_stopped(_serving(backend, host, http_port), "onset-gateway", log_format, stopping)


@asynccontextmanager
async def _serving(backend: Replicas, host: str, port: int) -> AsyncIterator[Sequence[Tier]]:
    async with AsyncExitStack() as stack:
        with explaining_bind_failure(host, port, "--http-port"):
            port = await stack.enter_async_context(gateway_aio.serving(backend, host, port))
        name = f"[{reachable(host)}]" if ":" in host else reachable(host)
        click.echo(f"The gateway is listening on http://{name}:{port} for the service at {backend}")
        yield []
