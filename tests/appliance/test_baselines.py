"""From a box's first day with a machine to a baseline, and to a new one after an overhaul."""

from datetime import timedelta

import numpy as np
import pytest
import soundfile

from faster_device.analysis.model import load_model
from faster_device.reading import Mark

DAY = timedelta(days=1)


def visit(box, times, wear=1):
    """Give what follows each result."""
    following = []
    for _ in range(times):
        box.wait(DAY, step=DAY)
        box.measure(wear)
        following.append(box.press("ok")[0])
    return following


def evidence(box):
    return [each.counter for each in box.store.on_card() if each.is_evidence]


def candidates(box):
    return sorted(each.counter for each in box.parts.jobs.baselines.candidates("mill-a"))


def test_a_baseline_is_offered_at_the_fifth_visit_and_again_when_it_can_settle(new_box):
    box = new_box()
    assert visit(box, 5) == ["mill-a"] * 4 + ["New baseline?"]
    assert box.press("ok")[0] == "Machine healthy?"
    assert box.press("ok") == ("Baseline learnt", "Provisional")
    assert evidence(box) == [1, 2, 3, 4, 5]
    assert visit(box, 5)[-1] == "New baseline?"
    assert Mark.PROVISIONAL_MODEL in box.readings[-1].marks
    assert box.press("ok", "ok") == ("Baseline learnt", "mill-a")
    assert Mark.SIMULATED in load_model(box.model_path()).marks
    assert [box.measure(wear)[0] for wear in (1, 4)] == ["1 Healthy", "Unfamiliar"]


def test_no_baseline_is_learnt_unless_the_operator_vouches_for_the_machine(new_box):
    box = new_box()
    visit(box, 5)
    box.press("ok", "next")
    assert not box.model_path().exists()


@pytest.mark.parametrize("has_ntp", [True, False], ids=["dated", "undated"])
def test_a_baseline_uses_only_sound_since_the_back_dated_overhaul(new_box, has_ntp):
    box = new_box(has_ntp=has_ntp, network="none")
    visit(box, 2, wear=4)
    visit(box, 5)
    box.wait(DAY / 2, step=DAY)
    box.choose("This machine", "Parts replaced", "5 days ago", "> Worn out")
    assert box.press("ok", "ok", "ok")[0] == "Baseline learnt"
    assert evidence(box) == [3, 4, 5, 6, 7]


def test_mistakes_faults_worn_states_and_outages_stay_out_of_a_baseline(box):
    visit(box, 1)
    visit(box, 1, wear=3)
    box.measure(fault="dead")
    visit(box, 1)
    box.choose("Last reading", "Undo it", "reading?")
    visit(box, 1)
    box.choose("Last reading", "Label it", "2 Early")
    box.choose("This machine", "Out of service", "service?")
    visit(box, 1)
    box.choose("This machine", "In service", "service?")
    visit(box, 1)
    assert candidates(box) == [1, 7]


def test_a_trained_model_is_not_replaced_by_pressing_ok_over_and_over(box):
    before = box.model_path().read_bytes()
    assert "New baseline?" not in visit(box, 5)
    assert box.choose("This machine", "Learn baseline") == ("Trained model:", "> Keep it")
    box.press("ok")
    assert box.model_path().read_bytes() == before
    assert (
        box.choose("This machine", "Learn baseline", "Replace it", "healthy?")[0]
        == "Baseline learnt"
    )
    box.choose("This machine", "Previous model", "older model?")
    assert box.model_path().read_bytes() == before


def test_new_parts_that_a_trained_model_does_not_know_bring_the_offer_of_a_baseline(box, tmp_path):
    hiss = tmp_path / "hiss.wav"
    soundfile.write(hiss, np.random.default_rng(0).normal(0, 0.05, 6 * 48_000), 48_000)
    box.choose("This machine", "Parts replaced", "Today", "> Worn out")
    for _ in range(5):
        assert box.measure(recording=hiss)[0] == "Unfamiliar"
    assert box.press("ok")[0] == "New baseline?"
    assert box.press("ok") == ("Trained model:", "> Keep it")
