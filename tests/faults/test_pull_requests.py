import os

from tests.faults import pull_requests
from tests.support.users import User


def test_each_repository_gets_one_pull_request_although_a_worker_dies_as_it_opens_one(
    shared, gitea, model, tmp_path, agent_path, codex_path
):
    with User(shared, model, tmp_path) as user:
        path = os.pathsep.join([agent_path, codex_path])
        figures = pull_requests.run(shared, gitea, user, path, count=3, hurry=True)
    assert figures["kills"] == {"after Gitea made its pull request": 1}
