import asyncio
import dataclasses
import json
import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import heddle_client as client

BIG = {"id": "big", "tools": ["pay"], "review": "args.cents > 100"}


def never(*_):
    pytest.fail("the body ran")


def deny(code):
    return {"decision": "deny", "code": code}


def test_deadbolts_functions_give_deadbolts_replies(gate, monkeypatch, caplog):
    agent = "team:b/1"
    assert client.admit(agent, "t") == deny("no_lease")
    assert client.ensure(agent) == {"ok": True}
    assert client.policy(agent, tools=["t"], dest=["h"], spend_cap=5) == {"ok": True}
    assert client.admit(agent, "t", "h") == {"decision": "allow"}
    assert client.admit(agent, "t", "other") == deny("purpose_exceeded")
    assert client.spend(agent, 1.5) == {"ok": True, "code": "ok", "spend_usd": 1.5}
    assert client.register_child(agent, "child", "task") == {"live": True}
    assert [lease["state"] for lease in client.status(agent)["agents"]] == ["active"]
    assert client.policy(agent, tols=[]) == client.spend(agent, float("nan")) == deny("store_unavailable")
    assert "'tols' is unknown" in caplog.text

    monkeypatch.setenv("DEADBOLT_ADMISSION_TOKEN", gate.secret("credential", agent))
    assert client.dispatch(agent, "t", lambda: 7, "h")["result"] == 7
    assert client.status() == {"code": "forbidden"}
    monkeypatch.setenv("DEADBOLT_ADMISSION_TOKEN", "")
    assert client.admit(agent, "t", "h") == deny("unauthorized")


def test_the_command_line_prints_one_line_and_exits_0_on_a_denial(gate):
    def run(*args):
        return json.loads(subprocess.check_output([Path(sys.executable).with_name("heddle-client"), *args]))

    assert run("ensure", "--agent", "a") == {"ok": True}
    assert run("admit", "--agent", "a", "--tool", "t") == deny("policy_required")
    assert run("register-child", "--parent", "a", "--child", "b", "--swarm-task", "s") == {"live": True}
    assert run("status", "--agent", "b")["agents"][0]["swarm_task_id"] == "s"


def test_dispatch_passes_results_and_errors_through_and_reports_them(gate):
    gate.allow("t")
    assert client.dispatch("a", "t", lambda: 7)["result"] == 7
    with pytest.raises(ZeroDivisionError):
        client.dispatch("a", "t", lambda: 1 / 0)
    with pytest.raises(SystemExit):
        client.dispatch("a", "t", sys.exit)
    assert asyncio.run(client.dispatch_async("a", "t", lambda: asyncio.sleep(0, 8)))["result"] == 8
    gate.outcomes("ok", "error", "cancelled", "ok")
    assert client.dispatch("a", "u", never)["decision"]["rule"] == "gate:tools"
    assert client.dispatch("a", "t", never, arguments={"x": object()})["decision"]["code"] == "bad_request"


def test_text_of_any_kind_travels_up_to_the_limit_of_size(gate):
    gate.allow("t")
    said = [
        client.admit_call("a", "t", arguments={"x": text}) for text in ("\ud800", "é" * 4_000_000, "e" * 17_000_000)
    ]
    assert [decision.get("code") for decision in said] == [None, None, "bad_request"]


def test_a_body_that_would_not_run_at_once_is_refused_before_an_approval_is_spent(gate):
    gate.allow("t", irreversible=["t"])
    gate.cli("approve", "--agent", "a", "--tool", "t")

    def generator():
        yield

    for body in (None, asyncio.sleep, generator):
        with pytest.raises(TypeError):
            client.dispatch("a", "t", body)
    assert client.dispatch("a", "t", int)["executed"]


def test_an_outcome_outlives_its_process_and_a_crash_leaves_none(gate):
    gate.allow("t")
    for body in ("int", "lambda: os._exit(0)"):
        code = f"import os, heddle_client; heddle_client.dispatch('a', 't', {body}); os._exit(0)"
        subprocess.run([sys.executable, "-c", code], check=True)
    gate.outcomes("ok", "unknown")


def test_a_held_call_runs_once_approved_and_a_cancelled_one_leaves_its_approval(gate):
    gate.allow("pay", rules=[BIG])
    call = {"arguments": {"cents": 2**60 + 1}, "wait_secs": 60}

    async def cancelled():
        task = asyncio.ensure_future(client.dispatch_async("a", "pay", never, **call))
        review = await asyncio.to_thread(gate.held)
        assert (await client.dispatch_async("a", "pay", int, arguments={"cents": 1}))["executed"]
        task.cancel()
        await asyncio.wait([task])
        return review

    review = asyncio.run(cancelled())
    assert review["arguments"] == call["arguments"]
    with ThreadPoolExecutor() as pool:
        held = pool.submit(client.dispatch, "a", "pay", lambda: "paid", **call)
        gate.cli("approve", review["id"])
        assert held.result()["result"] == "paid"


def test_an_exact_action_runs_once_on_its_own_copy(gate):
    gate.allow("t")
    first, second, third = (client.prepare_action("a", "t", {"to": [n], "text": "é" * 9000}) for n in (1, 2, 3))
    for action in (first, second, third):
        gate.file(action).write_text(json.dumps(action, ensure_ascii=False), encoding="utf-8")
        gate.cli("action", "approve", "--file", gate.home / "file.json", "--fingerprint", client.fingerprint(action))
    assert client.dispatch_action({**first, "dest": "h"}, never)["decision"]["code"] == "needs_human"
    assert client.dispatch_action({}, never)["decision"]["code"] == "bad_request"
    assert client.dispatch_action(first, lambda args: first["arguments"]["to"].clear() or args["to"])["result"] == [1]
    assert asyncio.run(client.dispatch_action_async(second, lambda args: args["to"]))["result"] == [2]
    assert [client.admit_action(third) for _ in (1, 2)] == [{"decision": "allow"}, deny("needs_human")]


def executed(tool):
    return [client.dispatch("a", tool, int)["executed"] for _ in range(50)]


def test_threads_tasks_and_forks_each_get_their_own_answers(gate):
    gate.allow("yes")
    tools = ["yes", "no"] * 4
    expected = [[tool == "yes"] * 50 for tool in tools]
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(executed, tools)) == expected
    with multiprocessing.get_context("fork").Pool(4) as forks:
        assert forks.map(executed, tools) == expected

    async def tasks():
        return await asyncio.gather(*(client.dispatch_async("a", tool, int) for tool in tools * 25))

    assert [done["executed"] for done in asyncio.run(tasks())] == [tool == "yes" for tool in tools * 25]
    gate.eventually(lambda: gate.json("calls", "--unknown") == [])


def test_a_restarted_sidecar_is_found_again_on_a_socket_and_on_a_port(gate, monkeypatch):
    gate.allow("t")
    assert client.dispatch("a", "t", int)["executed"]
    gate.stop()
    gate.start()
    assert client.dispatch("a", "t", int)["executed"]
    gate.stop()
    assert client.dispatch("a", "t", never)["decision"]["code"] == "store_unavailable"
    monkeypatch.setenv("DEADBOLT_SOCK", "http://" + gate.start("--bind", "127.0.0.1:0"))
    assert client.dispatch("a", "t", int)["executed"]


def test_protect_shows_parameters_by_name_and_raises_a_typed_denial(gate):
    rule = {"id": "home", "require": "args.path == '/srv' && args.how.mode == 'r'", "reason": "Stay home"}
    gate.allow("read", rules=[rule])
    read_only = dataclasses.make_dataclass("How", ["mode"])("r")

    class Files:
        @client.protect("a")
        def read(self, path, how=read_only):
            return path

    assert Files().read(Path("/srv")) == Path("/srv")
    with pytest.raises(client.Denied, match="Stay home") as caught:
        Files().read("/etc")
    assert (caught.value.code, caught.value.rule) == ("purpose_exceeded", "home")


def test_protect_does_not_run_arguments_that_changed_while_it_waited(gate):
    gate.allow("pay", rules=[{"id": "always", "review": "true"}])

    @client.protect("a", wait_secs=60)
    async def pay(to):
        never()

    async def run():
        to = ["ann"]
        task = asyncio.ensure_future(pay(to))
        review = await asyncio.to_thread(gate.held)
        to.append("eve")
        gate.cli("approve", review["id"])
        await task

    with pytest.raises(client.Denied, match="changed"):
        asyncio.run(run())
