import pickle
import subprocess
import sys

import grpc
import pytest

import onset
from onset.transport.reasons import Reason, TurnOutcome
from onset.v1 import tts_pb2 as pb


def test_the_contract_publishes_every_reason_by_its_wire_name():
    assert pb.ErrorReason.keys()[1:] == [reason.value for reason in Reason]
    assert all(reason.name == reason.value for reason in Reason)


@pytest.mark.parametrize("reason", Reason)
def test_an_error_has_its_reasons_code_and_a_plain_string(reason):
    error = pickle.loads(pickle.dumps(onset.OnsetError.of(reason, "why")))
    assert (error.code, type(error.reason)) == (grpc.StatusCode[reason.grpc_code], str)
    assert pickle.loads(pickle.dumps(reason)) is reason


def test_only_an_early_error_that_is_not_the_engines_is_a_refusal():
    assert TurnOutcome.of_error("OVERLOADED", has_started=False) is TurnOutcome.REFUSED
    assert TurnOutcome.of_error("IDLE", has_started=True) is TurnOutcome.FAILED
    assert TurnOutcome.of_error("ENGINE_FAULT", has_started=False) is TurnOutcome.FAILED


def test_the_command_does_not_load_grpc_before_it_can_set_grpcs_variables():
    """`tts_service.errors` takes the reasons from the client package, which loads gRPC."""
    code = "import sys, tts_service.cli.main; print('grpc' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
