import json
import random
import struct
from pathlib import Path

import pytest

from heddle_client import fingerprint, prepare_action

CASES = json.loads((Path(__file__).parents[2] / "action_cases.json").read_text())


@pytest.mark.parametrize("case", CASES["valid"], ids=lambda case: case["name"])
def test_fingerprints_agree_on_the_shared_cases(case):
    assert fingerprint(json.loads(case["text"])) == case["fingerprint"]


@pytest.mark.parametrize("case", CASES["invalid"], ids=lambda case: case["name"])
def test_the_shared_invalid_cases_are_refused(case):
    with pytest.raises((TypeError, ValueError)):
        fingerprint(json.loads(case["text"]))


def test_any_number_is_written_as_the_gate_writes_it(gate):
    chance = random.Random(7)
    bits = [struct.unpack("d", chance.randbytes(8))[0] for _ in range(1000)]
    scaled = [chance.uniform(-9, 9) * 10 ** chance.randint(-9, 15) for _ in range(500)]
    action = prepare_action("a", "t", {"n": [number for number in bits + scaled if abs(number) < 2**53]})
    assert f"fingerprint={fingerprint(action)}\n" in gate.cli("action", "inspect", "--file", gate.file(action))


@pytest.mark.parametrize("value", [(1,), {1: 2}, b"", Path(), float("nan"), "é" * 16_384, [0] * 4095], ids=type)
def test_only_plain_json_within_the_limits_can_be_prepared(value):
    with pytest.raises((TypeError, ValueError)):
        prepare_action("a", "t", {"value": value})
