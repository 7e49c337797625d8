"""Workflow runs through the sidecar, on the refund example."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

import heddle_client as heddle

EXAMPLE = Path(__file__).parents[3] / "examples" / "refund"
FACTS = {"order": "A-1001", "cents": 1200}


@pytest.fixture
def support(gate, monkeypatch):
    subprocess.run([os.environ["HEDDLE_BIN"], "define", EXAMPLE / "workflow.jsonc"], check=True)
    gate.cli("apply", EXAMPLE / "policy.jsonc")
    monkeypatch.setenv("HEDDLE_ADMISSION_TOKEN", gate.secret("credential", "support"))
    return gate


def test_the_example_pays_the_approved_refund_once(support):
    with subprocess.Popen([sys.executable, EXAMPLE / "agent.py", "t-1"], stdout=subprocess.PIPE, text=True) as agent:
        review = support.held()
        support.cli("approve", review["id"])
        lines = [line.split(": ")[1] for line in agent.stdout if line.startswith("refund")]
    assert review["arguments"]["fields"] == FACTS
    assert (agent.returncode, lines) == (0, ["DENIED", "DENIED", "paid\n", "DENIED"])


def test_an_agent_reads_back_its_runs(support):
    assert heddle.start_run("refund", "t-1")["state"] == "open"
    heddle.advance_run("t-1", "request", data=FACTS, from_state="open")
    assert heddle.run_status("t-1")["fields"] == FACTS
    assert [run["run"] for run in heddle.list_runs(open=True)] == ["t-1"]
    assert [entry["record"]["type"] for entry in heddle.run_history("t-1")] == ["start", "transition"]


def test_a_step_that_waits_for_a_person_names_its_review(support):
    heddle.start_run("refund", "t-1")
    heddle.advance_run("t-1", "request", data=FACTS)
    with pytest.raises(heddle.RunError) as raised:
        asyncio.run(heddle.advance_run_async("t-1", "approve"))
    assert (raised.value.code, raised.value.review_id) == ("needs_human", support.held()["id"])
