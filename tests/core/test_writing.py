"""Every file is replaced in one step."""

import errno
import os

import pytest
from click.testing import CliRunner

import exactcomp as ec
from exactcomp.cli import main
from exactcomp.core.writing import write_file

NETWORK = ec.network([([[1], [-1]], [0, 0]), ([[1, 1]], [0])])


@ec.claim("writing.one", "One is one.")
def one_is_one():
    return ec.equals(1, 1)


def plot(path):
    result = CliRunner().invoke(main, ["plot", "Abs(x)", "--box", "-1", "1", "--output", str(path)])
    if result.exit_code:
        raise ec.InputError(result.output)


WRITERS = {
    "f.json": lambda path: ec.save(NETWORK, path),
    "f.nnet": lambda path: ec.save(NETWORK, path),
    "f.onnx": lambda path: ec.save(NETWORK, path),
    "f.csv": lambda path: ec.save(ec.interpolant([0, 1], [0, 1]), path),
    "proof.json": lambda path: ec.lipschitz(NETWORK, (-1, 1)).certificate.save(path),
    "report.html": lambda path: ec.check(one_is_one).report(path),
    "f.SVG": plot,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_leaves_the_old_file(name, tmp_path, monkeypatch):
    def full_disk(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / name
    path.write_bytes(b"old")
    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", full_disk)
        with pytest.raises(ec.InputError, match=r"cannot write .*No space"):
            WRITERS[name](path)
    assert path.read_bytes() == b"old"
    WRITERS[name](path)
    assert path.read_bytes() != b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_links_and_permissions_stay(tmp_path):
    file = tmp_path / "file"
    file.touch(0o600)
    link = tmp_path / "link"
    link.symlink_to(file)
    write_file(link, b"new")
    assert link.is_symlink()
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_file(pipe, b"new")
        assert reader.read() == b"new"
    assert pipe.is_fifo()
