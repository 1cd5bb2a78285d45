"""Broken WebSocket messages. Valid ones in any order are in test_onset_websocket.py."""

import json
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gateway_aio import GatewayLimits
from gateway_aio.errors import error_json
from gateway_aio.protocols.onset_stream.messages import parse_message
from onset.errors import OnsetError
from onset.v1 import tts_pb2 as pb
from tests.support.damage import SCALE, blaming, damaged

pytestmark = pytest.mark.timeout(300 * SCALE)

MESSAGES = [
    '{"text": "Hello \\ud83c\\udf89", "flush": true, "end": false, "turn": 3}',
    '{"cancel": true, "traceparent": "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"}',
    '{"playback": {"played_ms": 1200, "paused": true}}',
    '{"config": {"encoding": "mulaw", "sample_rate_hz": 8000, "speed": 1.25, "priority": 2}}',
    '{"config": {"ordering": {"key": "k", "index": 1}, "seed": 7}, "text": "Hi."}',
    '{"config": {"pronunciations": [{"written": "SQL", "spoken": "sequel"}, {"ipa": "a"}]}}',
]
SPLINTERS = [*'{}[]",:\\-.e0 ', "null", "true", "\\u0000", "\\udc00", '{"config":', "[" * 50]

anything = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(st.characters(exclude_categories=()), max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=3,
)


def misfilled(descriptor, *extra_names):
    """The contract's own names, at any depth, with any JSON for their values."""
    fields = [st.tuples(st.just(name), anything) for name in extra_names]
    for field in descriptor.fields:
        value = misfilled(field.message_type) if field.message_type else anything
        if field.is_repeated:
            value = st.lists(value, max_size=2)
        fields.append(st.tuples(st.just(field.name), value | anything))
    return st.lists(st.one_of(fields), min_size=1, max_size=2).map(dict)


def verdict(frame):
    """Checks that the frame gives a request that can be sent on, or a refusal that can."""
    try:
        message = parse_message(frame, GatewayLimits())
    except OnsetError as error:
        fault = error
    else:
        pb.StreamSynthesizeRequest.FromString(message.request.SerializeToString())
        fault = message.fault
    if not fault:
        return "taken"
    assert fault.reason in ("BAD_FIELD", "OVER_LIMIT")
    assert len(json.dumps(error_json(fault))) < 4_000
    return "refused"


def test_half_a_surrogate_pair_is_refused_wherever_it_is():
    for fields in {"text": "\udc00"}, {"\udc00": 1}, {"config": {"encoding": "\udc00"}}:
        assert verdict(json.dumps(fields)) == "refused"


def test_a_damaged_message_is_taken_or_refused():
    verdicts = Counter()
    for frame, _ in damaged(MESSAGES, SPLINTERS, 10_000):
        with blaming(frame):
            verdicts[verdict(frame)] += 1
    assert verdicts["refused"] > verdicts["taken"] > 100


@settings(max_examples=300 * SCALE, suppress_health_check=[HealthCheck.too_slow])
@given(misfilled(pb.StreamSynthesizeRequest.DESCRIPTOR, "turn", "cancel", "traceparent"))
def test_any_value_in_any_field_is_taken_or_refused(fields):
    verdict(json.dumps(fields))
