import os
import stat

import pytest

from faster_device.errors import StorageError
from faster_device.files import write_atomically


@pytest.mark.skipif(os.name != "posix", reason="only POSIX can sync a folder")
def test_content_is_synced_before_the_rename_and_again_after_it_with_the_folder(
    tmp_path, monkeypatch
):
    path, seen = tmp_path / "model.json", []
    path.write_bytes(b"old")

    def note(descriptor):
        seen.append((stat.S_ISDIR(os.fstat(descriptor).st_mode), path.read_bytes()))

    monkeypatch.setattr(os, "fsync", note)
    write_atomically(path, b"new")
    assert seen == [(False, b"old"), (False, b"new"), (True, b"new")]


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(OSError(28, "No space left"), StorageError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, fault, raised):
    path = tmp_path / "model.json"
    path.write_bytes(b"old")

    def fail(descriptor):
        raise fault

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        write_atomically(path, b"new")
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [(path.name, b"old")]
