from collections import Counter

from rsi_core.faults.fault import Fault, Kind
from rsi_core.faults.order import FILE_PATIENCE, Outcome, choose


def faults(path, functions):
    """Each function has six wrong operators, and one fault of each other kind."""
    kinds = [*Kind, *[Kind.OPERATOR] * 5]
    return [
        Fault(kind=kind, path=path, function=f"f{n}", line=at, start=at, before=b"a", after=b"b")
        for n in range(functions)
        for at, kind in enumerate(kinds, n * len(kinds))
    ]


def try_out(found, rounds, outcome):
    tried = {}
    for _ in range(rounds):
        tried |= {fault: outcome(fault) for fault in choose(found, 1, 4, tried)}
    return tried


def test_the_order_depends_on_the_seed_alone():
    found = faults("a.py", 5) + faults("b.py", 5)
    assert choose(found, 1, 20, {}) == choose(reversed(found), 1, 20, {}) != choose(found, 2, 20, {})
    assert sorted(choose(found, 1, 1000, {}), key=found.index) == found


def test_faults_are_spread_over_files_functions_and_kinds():
    chosen = choose(faults("large.py", 50) + faults("a.py", 10) + faults("b.py", 10), 1, 30, {})
    assert Counter(fault.path for fault in chosen) == {"large.py": 10, "a.py": 10, "b.py": 10}
    assert len({(fault.path, fault.function) for fault in chosen}) == 30
    assert Counter(fault.kind for fault in chosen) == dict.fromkeys(Kind, 6)


def test_a_file_that_no_test_notices_gets_few_tries_and_then_none():
    found = faults("tested.py", 20) + faults("untested.py", 20)

    def outcome(fault):
        return Outcome.SOUND if fault.path == "tested.py" else Outcome.UNNOTICED

    assert Counter(try_out(found, 5, outcome).values())[Outcome.UNNOTICED] <= 3
    everything = Counter(try_out(found, 60, outcome).values())
    assert everything[Outcome.SOUND] == 200
    assert everything[Outcome.UNNOTICED] < FILE_PATIENCE + 4


def test_a_function_is_given_up_when_the_tests_pass_without_its_body():
    found = faults("a.py", 1)
    by_kind = {fault.kind: fault for fault in found}
    assert choose(found, 1, 5, {by_kind[Kind.BODY]: Outcome.UNNOTICED}) == []
    assert len(choose(found, 1, 5, {by_kind[Kind.CALL]: Outcome.UNNOTICED})) == 5


def test_a_line_gives_at_most_one_task():
    one = faults("a.py", 1)[0]
    other = one.model_copy(update={"after": b"c"})
    assert len(choose([one, other], 1, 2, {})) == 1
    assert choose([one, other], 1, 2, {one: Outcome.SOUND}) == []
    assert choose([one, other], 1, 2, {one: Outcome.UNNOTICED}) == [other]
