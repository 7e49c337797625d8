"""The SDK's real runner, a scripted model and a real sidecar. Tracing is off, and no provider is asked anything."""

import asyncio
import threading

import pytest
from agents import (
    Agent,
    ModelBehaviorError,
    RunConfig,
    RunContextWrapper,
    Runner,
    ToolExecutionConfig,
    ToolGuardrailFunctionOutput,
    UserError,
    function_tool,
    set_tracing_disabled,
    tool_input_guardrail,
)
from agents.testing import ScriptedModel, assistant_message, function_call
from pydantic import BaseModel

import heddle_client as client
from heddle_client.openai_agents import DeadboltDenied, denial_code, protected_tool

set_tracing_disabled(True)


class Scene:
    """One agent whose tool `write` adds a line to a file."""

    def __init__(self, gate):
        self.gate = gate
        self.file = gate.home / "effects"
        self.file.touch()
        gate.allow("write")

    def tool(self, **options):
        @protected_tool(agent_id="a", **options)
        def write(text: str, mode: str = "plain") -> str:
            with self.file.open("a") as file:
                file.write(f"{text}:{mode}\n")
            return "written"

        return write

    def effects(self):
        return self.file.read_text().split()

    def one_shot(self):
        self.gate.allow("write", irreversible=["write"])
        self.gate.cli("approve", "--agent", "a", "--tool", "write")

    def grant(self, **arguments):
        action = client.prepare_action("a", "write", arguments)
        self.gate.approve_action(action)
        return {"nonce": action["nonce"], "expires_at": action["expires_at"]}

    def assert_one_shot_survives(self):
        assert self.effects() == []
        assert [said(self.tool()) for _ in (1, 2)] == ["ran", "needs_human"]


@pytest.fixture
def scene(gate):
    return Scene(gate)


def agent_calling(tool, arguments=None):
    call = function_call(tool.name, arguments or {"text": "hi"}, call_id="call-1")
    return Agent(name="clerk", tools=[tool], model=ScriptedModel([[call], [assistant_message("done")]]))


def run(tool, arguments=None, *, meanwhile=None, **options):
    """Runs to the end. With `meanwhile`, the run must pause for the SDK's approval, which is given after calling it."""

    async def both_parts():
        agent = agent_calling(tool, arguments)
        result = await Runner.run(agent, "go", **options)
        if meanwhile is not None:
            (interruption,) = result.interruptions
            state = result.to_state()
            state.approve(interruption)
            meanwhile()
            result = await Runner.run(agent, state, **options)
        assert result.final_output == "done"
        return result

    return asyncio.run(both_parts())


def said(tool, arguments=None, **options):
    """`ran`, the code of a denial, or the type of any other error behind the runner's."""
    try:
        run(tool, arguments, **options)
    except UserError as error:
        return denial_code(error) or type(error.__cause__)
    return "ran"


def test_01_an_exact_grant_covers_defaults_survives_the_sdks_pause_and_runs_once(scene):
    tool = scene.tool(action_grant=scene.grant(text="hi", mode="plain"), needs_approval=True)
    paused = []
    assert [said(tool, meanwhile=lambda: paused.append(scene.effects())) for _ in (1, 2)] == ["ran", "needs_human"]
    assert (paused[0], scene.effects()) == ([], ["hi:plain"])


def test_02_changed_arguments_leave_the_grant_usable(scene):
    tool = scene.tool(action_grant=scene.grant(text="hi", mode="plain"))
    assert [said(tool, {"text": "other"}), said(tool)] == ["needs_human", "ran"]
    assert scene.effects() == ["hi:plain"]


def test_03_a_grant_resolver_cannot_alter_the_effect(scene):
    grant = scene.grant(lines=["hi"])

    @protected_tool(agent_id="a", action_grant=lambda arguments: arguments["lines"].append("more") or grant)
    def write(lines: list[str]) -> None:
        scene.file.write_text(" ".join(lines))

    assert (said(write, {"lines": ["hi"]}), scene.effects()) == ("ran", ["hi"])


def test_04_a_context_parameter_in_exact_mode_fails_the_run(scene):
    @protected_tool(agent_id="a", action_grant=scene.grant(text="hi"))
    def write(context: RunContextWrapper[None], text: str) -> None:
        scene.file.write_text(text)

    assert (said(write), scene.effects()) == (TypeError, [])


def test_05_a_credential_admits_sets_no_policy_and_can_be_revoked(scene, monkeypatch):
    monkeypatch.setenv("DEADBOLT_ADMISSION_TOKEN", scene.gate.secret("credential", "a"))
    assert (said(scene.tool()), client.policy("a", tools=["*"])["code"]) == ("ran", "forbidden")
    scene.gate.cli("credential", "revoke", "--id", "credential")
    assert (said(scene.tool()), scene.effects()) == ("unauthorized", ["hi:plain"])


def test_06_an_allow_writes_and_a_narrowed_list_denies(scene):
    assert said(scene.tool()) == "ran"
    client.policy("a", tools=["read"])
    with pytest.raises(UserError) as caught:
        run(scene.tool())
    cause = caught.value.__cause__
    assert isinstance(cause, DeadboltDenied) and isinstance(cause, RuntimeError)
    assert (str(cause), scene.effects()) == ("deadbolt:purpose_exceeded", ["hi:plain"])


def test_07_a_pause_a_kill_and_a_stopped_sidecar_deny(scene):
    for verb, code in [("pause", "paused"), ("kill", "killed")]:
        scene.gate.cli(verb, "--agent", "a")
        assert (said(scene.tool()), client.status("a")["agents"][0]["state"]) == (code, code)
    scene.gate.stop()
    assert (said(scene.tool()), scene.effects()) == ("store_unavailable", [])


def test_08_a_kill_between_the_sdks_approval_and_resumption_wins(scene):
    assert said(scene.tool(needs_approval=True), meanwhile=lambda: scene.gate.cli("kill", "--agent", "a")) == "killed"
    assert scene.effects() == []


def test_09_input_guardrails_run_before_and_after_approval_without_spending_the_one_shot(scene):
    scene.one_shot()
    standing = []

    @tool_input_guardrail
    def look(_):
        standing.append(scene.gate.json("check", "--agent", "a", "--tool", "write")["decision"])
        return ToolGuardrailFunctionOutput.allow()

    config = RunConfig(tool_execution=ToolExecutionConfig(pre_approval_tool_input_guardrails=True))
    tool = scene.tool(needs_approval=True, tool_input_guardrails=[look])
    assert (said(tool, meanwhile=int, run_config=config), standing) == ("ran", ["allow", "allow"])
    assert (said(scene.tool()), scene.effects()) == ("needs_human", ["hi:plain"])


def test_10_eight_concurrent_runs_share_one_approval(scene):
    scene.one_shot()

    async def eight():
        runs = (Runner.run(agent_calling(scene.tool()), "go") for _ in range(8))
        return await asyncio.gather(*runs, return_exceptions=True)

    codes = [denial_code(result) for result in asyncio.run(eight()) if isinstance(result, Exception)]
    assert (codes, scene.effects()) == (["needs_human"] * 7, ["hi:plain"])


def test_11_an_omitted_default_forces_manual_approval_and_is_used(scene):
    async def not_needed(*_):
        return False

    assert (said(scene.tool(needs_approval=not_needed), meanwhile=int), scene.effects()) == ("ran", ["hi:plain"])


def test_12_schema_description_context_and_result_match_a_plain_tool(scene):
    def write(context: RunContextWrapper[str], text: str, times: int = 2) -> str:
        """Writes.

        Args:
            text: What to write.
        """
        return f"{context.context} {text * times} {threading.current_thread() is threading.main_thread()}"

    def seen(tool):
        return tool.name, tool.description, tool.params_json_schema, run(tool, context="ann").new_items[1].output

    assert seen(protected_tool(agent_id="a")(write)) == seen(function_tool(write))
    assert seen(function_tool(write))[-1] == "ann hihi False"


def test_13_the_destination_resolver_sees_validated_arguments(scene):
    scene.gate.allow("write", dest=["good.example"])
    seen = []
    tool = scene.tool(destination=lambda arguments: seen.append(arguments) or arguments["text"])
    assert [said(tool, {"text": host}) for host in ("good.example", "bad.example")] == ["ran", "purpose_exceeded"]
    assert (seen[0], scene.effects()) == ({"text": "good.example", "mode": "plain"}, ["good.example:plain"])


def test_14_a_resolver_that_finds_nothing_fails_before_admission(scene):
    scene.one_shot()
    assert said(scene.tool(destination=lambda _: None)) is ValueError
    scene.assert_one_shot_survives()


def test_15_an_error_in_the_body_stops_the_run_and_is_no_denial(scene):
    @protected_tool(agent_id="a")
    async def write(text: str) -> None:
        raise OSError(text)

    assert said(write) is OSError
    scene.gate.outcomes("error")


def test_16_name_override_is_the_name_for_the_policy_and_the_sdk(scene):
    tool = scene.tool(name_override="save")
    assert (tool.name, said(tool)) == ("save", "purpose_exceeded")
    client.policy("a", tools=["save"])
    assert [said(tool), said(scene.tool())] == ["ran", "purpose_exceeded"]


def test_17_a_schema_failure_comes_before_admission(scene):
    scene.one_shot()
    with pytest.raises(ModelBehaviorError):
        run(scene.tool(), {"text": 5})
    scene.assert_one_shot_survives()


def test_18_an_async_resolver_or_a_sync_body_that_returns_an_awaitable_has_no_effect(scene):
    async def later(*_):
        scene.file.write_text("late")
        return "host"

    @protected_tool(agent_id="a")
    def write(text: str) -> object:
        return later()

    for tool in (scene.tool(destination=later), scene.tool(action_grant=later), write):
        assert said(tool) is TypeError
    assert scene.effects() == []


def test_19_set_up_refuses_a_made_tool_an_error_function_and_a_bad_agent_id(scene):
    with pytest.raises(TypeError):
        protected_tool(agent_id="a")(scene.tool())
    with pytest.raises(ValueError):
        scene.tool(failure_error_function=lambda *_: "never mind")
    with pytest.raises(ValueError):
        protected_tool(agent_id="a b")


class Refund(BaseModel):
    cents: int


def test_rules_and_reviewers_see_a_models_fields_and_a_held_call_goes_on(scene):
    scene.gate.allow("write", rules=[{"id": "big", "review": "args.refund.cents > 100"}])

    @protected_tool(agent_id="a", wait_secs=60)
    def write(refund: Refund) -> None:
        scene.file.write_text(str(refund.cents))

    threading.Thread(target=lambda: scene.gate.cli("approve", scene.gate.held()["id"])).start()
    assert (said(write, {"refund": {"cents": 101}}), scene.effects()) == ("ran", ["101"])


def test_the_sdks_timeout_withdraws_a_held_call(scene):
    scene.gate.allow("write", irreversible=["write"])
    assert "timed out" in run(scene.tool(wait_secs=60, timeout=2)).new_items[1].output
    scene.gate.cli("approve", scene.gate.held()["id"])
    scene.assert_one_shot_survives()
