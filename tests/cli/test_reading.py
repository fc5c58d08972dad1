"""What commands print into a pipe, from before a project's first run to after a revert."""

import re
import shlex


def shown(user, *args):
    done = user.run(*args)
    assert done.code == 0, done
    assert "\x1b" not in done.out + done.err
    # A diff's blank line of context is one space.
    assert not re.search(r"\S +$|^  +$", done.out, re.MULTILINE)
    return done


def suggested(done):
    *_, last = done.out.splitlines()
    assert last.startswith("next: rsi"), done
    assert done.out.count("next: ") == 1
    return shlex.split(last)[2:]


def test_rsi_alone_leads_a_newcomer_to_init_and_starts_no_cluster(user, tmp_path):
    user.env["RSI_HOME"] = str(tmp_path / "untouched")
    (user.project / ".pi/settings.json").unlink()
    first = shown(user)
    assert "AGENTS.md, 0 skills, 0 prompts" in first.out
    assert suggested(first) == ["init"]
    assert suggested(shown(user, "init", "--no-try", "--verifier", "true")) == ["doctor"]
    assert suggested(shown(user)) == ["evolve", "--max-usd", "DOLLARS"]
    assert suggested(shown(user, "cluster")) == ["cluster", "up"]
    assert shown(user, "cluster", "down").out == "The local cluster was not running.\n"
    assert not (tmp_path / "untouched/logs").exists()


def test_each_change_names_the_next_command_and_the_evidence_can_be_read_on_the_way(user):
    assert "no runs yet in this project" in shown(user, "runs").out
    started = shown(user, "start", "--fake", "--domain", "reading", "tidy up")
    *adopt, number = suggested(started)
    assert adopt == ["adopt", "--run"]
    for progress in ("Plan: ", "probe:ref0", "compose:final0"):
        assert progress in started.err
        assert progress not in started.out
    for result in (f"Run {number} (fake) is pending", "+Fake rule 1"):
        assert result in started.out
        assert result not in started.err

    assert suggested(shown(user)) == [*adopt, number]
    assert re.search(rf"^{number} .* loop \(fake\) +pending .* tidy up$", shown(user, "runs").out, re.M)
    assert "4 rollouts, 3 proposals" in shown(user, "status").out
    watched = shown(user, "watch", "--once", "--lines", "1").out
    assert ("probe:final0" in watched, "probe:ref0" in watched) == (True, False)

    listing = shown(user, "show", number).out
    assert "### Probe ref0" in listing
    assert re.search(r"^inv0 .*mission", listing, re.M)
    assert shown(user, "show", number, "inv0.mission").out.startswith("rsi mission: propose INV\n")
    assert "No such file: NOTES.txt" in shown(user, "show", number, "ref0.transcript").out
    assert f"`rsi show {number}` lists" in user.error("show", number, "ref7", code=2)
    assert "SKILL.md" in shown(user, "diff").out
    assert "SKILL.md" not in shown(user, "diff", "dom0", "--run", number).out

    library = suggested(shown(user, *adopt, number, "--yes"))
    assert library == ["library", "reading"]
    entry = shown(user, *library).out.split()[0]
    ledger = suggested(shown(user, "revert", entry))
    assert "reverted by" in shown(user, *ledger).out
