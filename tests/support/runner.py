"""The shell steps of a workflow's job, run as GitHub's runner runs them."""

import os
import re
import subprocess

import yaml


class Job:
    """`context` has the values of expressions. Any other is empty, like a secret that was never set."""

    def __init__(self, file, name, workspace, temp, env, context):
        self.workflow = yaml.load(file.read_text(), yaml.BaseLoader)
        self.steps = {step["name"]: step for step in self.workflow["jobs"][name]["steps"] if "run" in step}
        self._folder = workspace / self.workflow["defaults"]["run"]["working-directory"]
        self._context, self._path, self.summary = context, temp / "path", temp / "summary"
        temp.mkdir(exist_ok=True)
        self._path.touch()
        files = {"RUNNER_TEMP": temp, "GITHUB_PATH": self._path, "GITHUB_STEP_SUMMARY": self.summary}
        self.env = env | {key: str(path) for key, path in files.items()} | {"GITHUB_ACTIONS": "true"}

    @property
    def path(self):
        return os.pathsep.join([*reversed(self._path.read_text().splitlines()), self.env["PATH"]])

    def run(self, start, **overrides):
        """Runs the one step whose name begins so."""
        (step,) = (step for name, step in self.steps.items() if name.startswith(start))
        own = {
            key: re.sub(r"\$\{\{ (.*?) \}\}", lambda found: self._context.get(found[1], ""), value)
            for key, value in (self.workflow["env"] | step.get("env", {})).items()
        }
        self.summary.write_text("")
        return subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self._folder,
            env=self.env | own | {"PATH": self.path} | overrides,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
