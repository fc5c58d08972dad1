"""Writing a change into a checkout can be cut off anywhere."""

import itertools

from rsi_core.harness.diffs import CHANGES
from tests.adoption.scenes import FAKE_SKILL, is_killed, read
from tests.history.scenes import change
from tests.support.users import NoCluster, User

NEVER = 1000


def test_a_change_or_its_inverse_that_is_killed_at_any_point_is_finished_by_writing_it_again(model, tmp_path):
    user = User(NoCluster(tmp_path), model, tmp_path)
    rules, before = read(user).encode(), user.tree()
    made = [change(FAKE_SKILL, None, b"A skill.\n"), change("AGENTS.md", rules, rules + b"A rule.\n")]
    adoption = user.write("../adoption.json", CHANGES.dump_json(made))
    revert = user.write("../revert.json", CHANGES.dump_json([each.inverse() for each in made]))
    assert not is_killed(user, NEVER, "write", adoption)
    assert (read(user, FAKE_SKILL), read(user).encode()) == ("A skill.\n", rules + b"A rule.\n")
    after, kills = user.tree(), []

    for changes in itertools.count():
        cut = []
        for file, wanted in ((revert, before), (adoption, after)):
            if is_killed(user, changes, "write", file):
                cut.append(file)
                assert not is_killed(user, NEVER, "write", file)
            assert user.tree() == wanted, (file.stem, changes)
        kills += cut
        if not cut:
            break
    assert min(kills.count(adoption), kills.count(revert)) >= 5
