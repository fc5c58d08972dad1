from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsi_core.errors import BudgetError
from rsi_core.missions.budget import DROPPED_HEADING, DROPPED_INDEX, LIST_ROOM, Part, assemble

shapes = st.lists(st.tuples(st.integers(1, 900), st.sampled_from(["must", "may", "a", "b"])), max_size=40)


def part(number, size, kind):
    """Each part is one character repeated, so that any piece of it can be counted."""
    path = None if kind == "must" else f"parts/{number}.md"
    return Part(chr(0x4E00 + number) * size, path, group=kind if kind in "ab" else None)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(shapes, st.integers(1, 6000), st.sampled_from(["", "z" * 300]))
def test_a_mission_fits_its_budget_and_each_part_is_whole_or_named_as_dropped(shape, budget, closing):
    parts = [part(number, *each) for number, each in enumerate(shape)]
    try:
        mission = assemble(parts, budget, "propose", closing)
    except BudgetError:
        assert sum(each.size for each in parts if not each.path) + LIST_ROOM + len(closing) > budget
        return
    assert len(mission.text) <= budget
    assert (DROPPED_HEADING in mission.text) == bool(mission.dropped)
    counts = Counter(mission.text)
    for each in parts:
        if each in mission.dropped:
            assert counts[each.text[0]] == 0
            assert each.path in mission.text + (mission.index if DROPPED_INDEX in mission.text else "")
        else:
            assert each.text in mission.text


def test_a_mandatory_part_that_does_not_fit_names_the_setting_to_raise():
    with pytest.raises(BudgetError, match=r"at least 101 characters.*budgets\.compose"):
        assemble([Part("x" * 101)], 100, "compose")


def test_a_lower_rank_gets_room_first_and_parts_keep_their_order():
    parts = [Part(letter * 900, letter, rank=rank) for letter, rank in (("a", 1), ("b", 2), ("c", 0))]
    mission = assemble(parts, 2400, "propose", closing="The end.")
    assert mission.dropped == [parts[1]]
    assert mission.text.startswith(f"{parts[0].text}\n\n{parts[2].text}")
    assert mission.text.endswith("`b`\n\nThe end.")


def test_a_wordy_candidate_cannot_crowd_out_the_one_after_it():
    parts = [part(number, 900, group) for number, group in enumerate("aaab")]
    assert assemble(parts, 3000, "compose").dropped == parts[1:3]
