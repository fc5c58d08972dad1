"""A git host on loopback that also serves Git LFS."""

import json

from tests.teams.git_hosts import GitHandler, HttpHost


class Host(HttpHost):
    def __init__(self, folder, **more):
        super().__init__(folder, **more)
        self.RequestHandlerClass = _Lfs
        # Where its answers send a client for the objects.
        self.storage = self.url
        # The repositories that were read with a token.
        self.opened = set()


class _Lfs(GitHandler):
    def serve(self, token):
        _, name, *rest = self.path.split("/")
        if token:
            self.server.opened.add(name)
        if rest == ["info", "lfs", "objects", "batch"]:
            objects = [
                each
                | {"actions": {"download": {"href": f"{self.server.storage}/{name}/stored/{each['oid']}"}}}
                for each in json.loads(self.body())["objects"]
            ]
            kind = [("Content-Type", "application/vnd.git-lfs+json")]
            return self.answer(200, json.dumps({"objects": objects}).encode(), kind)
        if rest[0] == "stored":
            return self.answer(200, next((self.server.folder / name / "lfs").rglob(rest[1])).read_bytes())
        return super().serve(token)
