import sys

import pytest

from tests.telemetry import tiers
from tests.telemetry.otlp_receiver import receiving


@pytest.fixture(scope="session")
def receiver():
    with receiving() as running:
        yield running


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    return tmp_path_factory.mktemp("planted")


@pytest.fixture(scope="session")
def service(receiver, planted):
    """It exports by gRPC."""
    resource = "cloud.region=north,service.instance.id=one"
    env = tiers.exporting_to(receiver.grpc, PLANTED=str(planted), OTEL_RESOURCE_ATTRIBUTES=resource)
    program = sys.executable, "-m", "tests.telemetry.planting"
    # A planted delay must not trip the service's timers.
    patient = [f"--limit={name}=1000000" for name in ("idle_s", "stall_s", "stuck_s")]
    flags = "--log-format", "json", *patient
    with tiers.service(planted / "service.log", env, *flags, program=program) as running:
        yield running


@pytest.fixture(scope="session")
def gateway(receiver, service, planted):
    """It exports by HTTP."""
    env = tiers.exporting_to(receiver.http, "http/protobuf")
    with tiers.gateway(service.address, planted / "gateway.log", env) as running:
        yield running
