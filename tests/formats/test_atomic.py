"""A file is replaced whole, or not at all."""

import os
import stat

import pytest

from widemargin.formats.atomic import replacing

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and pipes")


def test_an_interrupted_write_leaves_the_old_file_and_no_litter(tmp_path):
    path = tmp_path / "model"
    path.write_bytes(b"old")

    def interrupted():
        with replacing(path) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


@posix
def test_a_link_is_followed_and_permissions_are_kept(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    with replacing(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (real.read_bytes(), stat.S_IMODE(real.stat().st_mode)) == (b"new", 0o600)


@posix
def test_a_pipe_is_written_to_directly():
    out, into = os.pipe()
    with replacing(f"/dev/fd/{into}") as file:
        file.write(b"new")
    assert os.read(out, 9) == b"new"
    os.close(out)
    os.close(into)


def test_an_error_names_the_file_and_not_its_draft(tmp_path):
    with pytest.raises(FileNotFoundError) as caught, replacing(tmp_path / "no" / "model"):
        pass
    assert caught.value.filename == str(tmp_path / "no" / "model")
