"""The author and the signature of an adoption's commit, as git and the signing programs see them."""

import subprocess
import tempfile
import textwrap

import pytest

from rsi_core.errors import SettingsError
from rsi_worker.repositories import authorship
from rsi_worker.repositories.git import IDENTITY, Git


def committed(machine):
    git = Git.at(machine.job.lease, machine.folder, machine.variables | {"GIT_DIR": "mirror"})
    git("init", "--bare")
    tree = git.line("mktree")
    parent = git.line("commit-tree", "--no-gpg-sign", "-mBegin", tree, env=IDENTITY)
    return git, authorship.commit(machine.job, git, parent, tree, "Improve\n", {})


def ssh_key(machine, passphrase=""):
    """The private key's file. git trusts the key for bot@example.com."""
    key = machine.folder / "key"
    subprocess.run(
        ["ssh-keygen", "-qted25519", "-N", passphrase, "-f", key], env=machine.variables, check=True
    )
    allowed = machine.write("allowed", f"bot@example.com {key.with_suffix('.pub').read_text()}")
    machine.write(".gitconfig", f'[gpg "ssh"]\nallowedSignersFile = {allowed}\n')
    return key


def pasted(key):
    return "\ufeff" + textwrap.indent(key, "  ").replace("\n", "\r\n")


def test_the_commit_has_the_teams_author_and_a_good_ssh_signature(machine):
    machine.write("shop/commit/author", "\ufeffHarness bøt <bot@example.com>\r\n")
    machine.write("shop/commit/signing-key", pasted(ssh_key(machine).read_text()))
    git, commit = committed(machine)
    shown = git.line("show", "-s", "--format=%an <%ae>, %ce, %G? %GS", commit)
    assert shown == "Harness bøt <bot@example.com>, bot@example.com, G bot@example.com"


def test_an_openpgp_key_signs_too(machine):
    with tempfile.TemporaryDirectory() as home:
        keyring = {"GNUPGHOME": home}
        gpg = "gpg --batch --passphrase '' --pinentry-mode loopback"
        script = f"{gpg} --quick-gen-key bot@example.com ed25519 && {gpg} -a --export-secret-keys; gpgconf --kill all"
        key = subprocess.check_output(script, shell=True, env=machine.variables | keyring, text=True)
        machine.write("shop/commit/signing-key", pasted(key))
        git, commit = committed(machine)
        assert git.line("show", "-s", "--format=%an %G? %GS", commit, env=keyring) == "rsi G bot@example.com"


def test_a_laptop_uses_its_users_name_and_signs_only_when_told_to(laptop):
    key = ssh_key(laptop)
    with (laptop.folder / ".gitconfig").open("a") as settings:
        settings.write(
            "[user]\nname = Me\nemail = me@example.com\n[commit]\ngpgsign = true\n[gpg]\nformat = ssh\n"
        )
    git, commit = committed(laptop)
    assert git.line("show", "-s", "--format=%an %G?", commit) == "Me N"
    laptop.write("shop/commit/signing-key", str(key))
    git, commit = committed(laptop)
    assert git.line("show", "-s", "--format=%an %G?", commit) == "Me G"


def test_a_setting_that_cannot_work_makes_no_commit(machine):
    for name, text, fix in [
        ("signing-key", ssh_key(machine, "a passphrase").read_text(), "no passphrase"),
        ("signing-key", "/home/worker/.ssh/id_ed25519", "should hold a private key"),
        ("author", "bot@example.com", "should hold one line"),
    ]:
        machine.write(f"shop/commit/{name}", text)
        with pytest.raises(SettingsError, match=f"shop/commit/{name}.* {fix}"):
            committed(machine)
