import os
import shutil
from dataclasses import replace

import pytest

from faster_device import evaluate, train
from faster_device.analysis.audio.reader import SoundReader
from faster_device.formats.tables.labels import read_labels
from faster_device.records.reading import State
from faster_device.simulator.sound.mill import Mill
from faster_device.training.data.cache import ProfileCache


@pytest.fixture
def decoded(monkeypatch):
    recordings, blocks = [], SoundReader.blocks
    monkeypatch.setattr(SoundReader, "blocks", lambda self: recordings.append(self) or blocks(self))
    return recordings


def test_training_again_after_a_label_changes_decodes_no_audio(mill_table, tmp_path, decoded):
    labels = read_labels(mill_table)
    first = train(labels, cache_dir=tmp_path).model
    assert len(decoded) == len(labels)
    assert train(labels, cache_dir=tmp_path).model.id == first.id
    changed = train([replace(labels[0], state=State.WORN), *labels[1:]], cache_dir=tmp_path).model
    evaluate(changed, labels, cache_dir=tmp_path)
    assert (len(decoded), changed.id == first.id) == (len(labels), False)


def test_a_replaced_file_is_heard_again_though_size_and_date_are_kept(model, tmp_path):
    path, cache = tmp_path / "a.wav", ProfileCache(tmp_path / "cache")
    Mill(1).write(path, 5)
    [before], status = cache.profiles(path, [model.features]), path.stat()
    Mill(4).write(path, 5)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert cache.profiles(path, [model.features])[0].fingerprint != before.fingerprint


def test_a_damaged_or_unwritable_cache_costs_only_time(mill_table, tmp_path):
    folder = tmp_path / "cache"
    expected = train(mill_table, cache_dir=folder).model.id
    for index, entry in enumerate(folder.iterdir()):
        entry.write_bytes(entry.read_bytes()[: index * 100])
    assert train(mill_table, cache_dir=folder).model.id == expected
    shutil.rmtree(folder)
    folder.write_text("a file in the folder's place")
    assert train(mill_table, cache_dir=folder).model.id == expected


def test_entries_long_unused_are_forgotten_and_other_files_are_not(model, mill_table, tmp_path):
    cache = ProfileCache(tmp_path)
    cache.profiles(read_labels(mill_table)[0].path, [model.features])
    (tmp_path / "mine.npz").touch()
    for path in tmp_path.iterdir():
        os.utime(path, (0, 0))
    cache.profiles(read_labels(mill_table)[1].path, [model.features])
    cache.forget_unused()
    assert sorted(path.name == "mine.npz" for path in tmp_path.iterdir()) == [False, True]
