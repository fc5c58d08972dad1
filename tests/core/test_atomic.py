import stat

import pytest

from rsi_core import atomic


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_the_old_content_stays_until_the_new_is_whole(tmp_path):
    (file := tmp_path / "file").write_text("old")
    with atomic.replacing(file) as new:
        new.write(b"new")
        new.flush()
        assert file.read_text() == "old"
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new"]


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    (file := tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic.replacing(file):
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_two_writers_do_not_mix_their_content(tmp_path):
    with atomic.replacing(file := tmp_path / "file") as slow:
        slow.write(b"slow")
        atomic.write(file, "the quick one")
    assert file.read_text() == "slow"


def test_permissions_are_kept_unless_the_file_is_private(tmp_path):
    (file := tmp_path / "file").touch()
    file.chmod(0o664)
    atomic.write(file, "shared", durable=True)
    assert mode(file) == 0o664
    with atomic.replacing(file, private=True):
        assert sorted(map(mode, tmp_path.iterdir())) == [0o600, 0o664]
    assert mode(file) == 0o600


def test_a_name_of_the_greatest_length_can_be_replaced(tmp_path):
    atomic.write(file := tmp_path / ("n" * 255), "é")
    assert file.read_bytes() == "é".encode()
