"""The host that a request names."""

import pytest

from rsi_core.errors import UsageError


def test_a_request_without_a_host_means_pi_and_an_unknown_host_is_refused(team):
    person = team.person()
    member = {"repo": "shop", "project": "shop", "source": person.source, "host": "emacs"}

    assert person.submit()["host"] == "pi"
    with pytest.raises(UsageError, match="There is no host 'emacs'"):
        person.submit(host="emacs")
    with pytest.raises(UsageError, match="There is no host 'emacs'"):
        person.client.post("/batches", {"task": "look", "fake": "valid", "members": [member]})
