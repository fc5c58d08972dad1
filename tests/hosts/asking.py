"""Asking a user's host for its model as a run's first step does, without the run."""

import secrets

import pytest

import rsi_hosts
from rsi_core.errors import RsiError
from rsi_worker.process.environment import Shell
from tests.support.direct import Bench


class _InProject(Bench):
    def __init__(self, user, env):
        super().__init__(user)
        self._user, self.shell = user, Shell({**self.shell.variables, **env})
        # A host's answers are remembered for each shell. Its compiled code serves all the tests.
        self.shell_id, self.cache = secrets.token_hex(8), user.folder.parent

    def choice(self):
        return rsi_hosts.get(self._user.host).loading.model_choice(self._user.cwd.joinpath)


def model_of(user, wanted=None, **env):
    return rsi_hosts.get(user.host).login(_InProject(user, env)).model(wanted)


def refusal_of(user, wanted=None, **env):
    with pytest.raises(RsiError) as refusal:
        model_of(user, wanted, **env)
    return str(refusal.value)
