import json
from contextlib import suppress
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faster_device.analysis.judging.model import load_model
from faster_device.errors import ModelError, StorageError


def test_a_saved_model_loads_unchanged(model, model_path):
    assert load_model(model_path) == model


def test_the_id_follows_the_content_and_not_the_date(model):
    later = model.model_copy(update={"created_at": model.created_at + timedelta(days=1)})
    assert later.id == model.id
    assert model.model_copy(update={"machine": "other"}).id != model.id


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_editor_may_save_it_again(model, model_path, encoding):
    reformatted = json.dumps(json.loads(model_path.read_text()), sort_keys=True, indent=4)
    model_path.write_text(reformatted, encoding=encoding, newline="\r\n")
    assert load_model(model_path).id == model.id


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda content: content.update(format_version=2, layers=7), "format_version 2"),
        (lambda content: content.update(feature_version=0), "feature_version 0"),
        (lambda content: content.pop("features"), "features is missing"),
        (lambda content: content["layers"][0]["weights"].pop(), "sizes do not fit"),
        (lambda content: content["layers"][0].update(biases=[float("nan")] * 5), "finite number"),
        (lambda content: content["layers"][0].update(biases=[0.5] * 5), "changed after training"),
        (lambda content: content["familiarity"]["known"]["axes"][3].pop(), "does not fit"),
        (lambda content: content.update(layers=[]), "only a healthy-only model"),
        (lambda content: content["features"].update(window_s=1e9), "window_s"),
        (lambda content: content.clear(), "not a model file"),
    ],
)
def test_a_damaged_model_names_its_fault(model_path, change, cause):
    content = json.loads(model_path.read_text())
    change(content)
    model_path.write_text(json.dumps(content))
    with pytest.raises(ModelError, match=cause):
        load_model(model_path)


@pytest.mark.parametrize(
    "content", [b"", b'{"format_ver', b"\x80\x04pickle", b"[" * 100_000], ids=len
)
def test_other_files_are_not_models(tmp_path, content):
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(ModelError, match="not a model file"):
        load_model(tmp_path / "m")


def test_saving_replaces_a_model_but_no_other_file(model, model_path, tmp_path):
    model.model_copy(update={"machine": "other"}).save(model_path)
    assert load_model(model_path).machine == "other"
    (tmp_path / "notes.json").write_text("{}")
    with pytest.raises(StorageError, match="is not a model"):
        model.save(tmp_path / "notes.json")


@settings(max_examples=60)
@given(st.data())
def test_any_one_changed_value_is_refused_or_changes_nothing(model, tmp_path_factory, drawn):
    content = node = json.loads(model.to_bytes())
    while True:
        key = drawn.draw(
            st.sampled_from(list(node if isinstance(node, dict) else range(len(node))))
        )
        if not (isinstance(node[key], dict | list) and node[key] and drawn.draw(st.booleans())):
            break
        node = node[key]
    node[key] = drawn.draw(
        st.sampled_from([None, -1, 0, 1e300, 1e-300, "", "x", [], [[]], {}, True])
    )
    path = tmp_path_factory.getbasetemp() / "changed.json"
    path.write_text(json.dumps(content))
    with suppress(ModelError):
        assert load_model(path).id == model.id
