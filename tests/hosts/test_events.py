"""What omp's events say of cost, for runs that cannot pass the gateway."""

import json

import rsi_hosts
from rsi_core.trajectory import Usage


def fed(*events):
    reader = rsi_hosts.get("omp").events()
    return [
        usage for event in events if (usage := reader.feed(json.dumps(event).encode()))
    ], reader.trajectory


def test_a_subagent_that_omp_reports_twice_is_counted_once():
    usage = {"input": 100, "output": 5, "cost": {"total": 0.25}}
    result = {"content": [], "details": {"results": [{"usage": usage}], "usage": usage}}
    spent, trajectory = fed(
        {"type": "tool_execution_start", "toolCallId": "a", "toolName": "task", "args": {}},
        {"type": "tool_execution_end", "toolCallId": "a", "result": result},
        {"type": "message_end", "message": {"role": "toolResult", **result}},
    )
    assert (spent, trajectory.usd) == ([Usage(100, 5, usd=0.25)], 0.25)


def test_a_compaction_that_omp_reports_nothing_for_is_estimated():
    spent, _ = fed({"type": "auto_compaction_end", "result": {"tokensBefore": 9000, "summary": "x" * 300}})
    assert spent == [Usage(9000, 100, estimated=True)]


def test_only_a_terminal_end_settles_a_run_of_omp():
    assert not fed({"type": "agent_end"}, {"type": "agent_end", "isTerminal": False})[1].settled
    assert fed({"type": "agent_end", "isTerminal": True})[1].settled
