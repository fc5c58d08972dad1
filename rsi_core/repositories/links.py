"""The link at which a person can open a pull request from a pushed branch."""

import re
from itertools import pairwise
from urllib.parse import quote

from rsi_core.repositories import projects, public_forges

# Only what an address needs: no login, and nothing that a terminal, a page or Markdown would act on.
WEB_ADDRESS = r"https?://[A-Za-z0-9_.-]+(?::[0-9]+)?/[A-Za-z0-9_.~%/?&=+:,@-]{0,2000}"
_AZURE_SSH = ("ssh.dev.azure.com", "vs-ssh.visualstudio.com")


def printed(output: str) -> str | None:
    """The link that a remote offers in the output of `git push`. Remotes print other links too."""
    lines = [line.removeprefix("remote:") for line in output.splitlines() if line.startswith("remote:")]
    for before, line in pairwise(["", *lines]):
        last = "".join(line.split()[-1:])
        if re.fullmatch(WEB_ADDRESS, last) and re.search("(?i)(pull|merge) request", f"{before}\n{line}"):
            return last
    return None


def known(url: str, target: str, branch: str) -> str | None:
    """For a public service only. Any other host's name tells neither its kind nor where its pages are."""
    if (remote := projects.split(url)) is None:
        return None
    host, path, target, branch = remote.name, quote(remote.path, "/%"), quote(target), quote(branch)
    if host in _AZURE_SSH and (parts := re.fullmatch("v3/([^/]+/[^/]+)/([^/]+)", path)):
        host, path = "dev.azure.com", f"{parts[1]}/_git/{parts[2]}"
    if re.fullmatch(r"dev\.azure\.com|[\w-]+\.visualstudio\.com", host) and "_git/" in path:
        return f"https://{host}/{path}/pullrequestcreate?sourceRef={branch}&targetRef={target}"
    if host == "bitbucket.org":
        return f"https://{host}/{path}/pull-requests/new?source={branch}&dest={target}"
    match public_forges.of(host):
        case ("gitlab", site):
            query = f"merge_request%5Bsource_branch%5D={branch}&merge_request%5Btarget_branch%5D={target}"
            return f"{site}/{path}/-/merge_requests/new?{query}"
        case (_, site):
            return f"{site}/{path}/compare/{target}...{branch}?expand=1"
    return None
