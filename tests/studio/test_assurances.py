"""The studio claims no more for a model, or for a comparison, than was tested."""

import json
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from faster_device.simulator.sound.samples import MACHINE
from faster_device.studio import labelling

VIDEO = b"\0\0\0\x18ftypmp42" + bytes(100)
NOT_RANKED = "The two are not ranked"


def set_cycles(studio, mill, count=24):
    rows = "".join(f"simulated_day{n:03}.wav,{'abc'[n % 3]}\n" for n in range(count))
    studio.upload(f"{mill}/labels", "table", f"file,cycle\n{rows}".encode())


def test_a_state_whose_files_cannot_be_read_holds_up_training(studio, fan, sounds):
    files = {f"1/{n}.wav": sounds[n] for n in range(5)} | {"4/a.MOV": VIDEO, "4/b": VIDEO}
    said = studio.drop("fan", files | {"c.webm": b"?" * 99, "1/.d.wav": sounds[5]})
    assert all(name in said for name in ("4/a.MOV", "4/b", "c.webm", "1/.d.wav"))

    assert "4 Service now: 4/a.MOV, 4/b" in studio.post(f"{fan}/train")
    assert studio.shelf("fan").load().runs == {}

    studio.drop("fan", {"4/a.wav": sounds[-1]})
    assert "would lack" not in studio.get(f"{fan}/train")


def test_training_goes_on_without_unreadable_files_if_asked(studio, fan, sounds, page):
    studio.drop("fan", {f"1/{n}.wav": sounds[n] for n in range(5)} | {"3/a.wma": VIDEO})
    page.goto(f"{studio.url}{fan}/train")
    expect(page.get_by_role("button", name="Train")).to_be_disabled()
    page.get_by_role("button", name="Go on without these files").click()
    expect(page.get_by_role("button", name="Train")).to_be_enabled()


def test_a_dropped_file_that_never_arrived_counts_as_unreadable(studio, fan):
    studio.post(f"{fan}/drops?batch=1", missing="mill/4/huge.mov")
    assert studio.shelf("fan").load().lost_states == {4: ["4/huge.mov"]}


def test_services_left_at_not_known_are_named_in_the_headline(studio, fan, sounds, page):
    days = [*range(2, 8), *range(17, 23), *range(32, 38), *range(54, 60)]
    start = datetime(2026, 1, 1, 10, tzinfo=UTC)
    names = [f"{start + timedelta(days=day):%Y%m%d_%H%M%S}.WAV" for day in days]
    studio.drop("fan", dict(zip(names, sounds, strict=True)))

    def log_and_train(worn, *dates):
        for date in dates:
            studio.post(f"{fan}/service-log", date=date, time="", work="parts_replaced", worn=worn)
        page.goto(f"{studio.url}{fan}/service-log")
        page.get_by_role("button", name="Accept the ticked states").click()
        expect(page.get_by_text("the proposed state")).to_be_visible()
        return studio.post(f"{fan}/train")

    said = log_and_train("", "2026-01-01", "2026-03-02")
    assert "State 4: not tested" in said
    page.goto(f"{studio.url}{fan}/models/1")
    headline = page.get_by_label("Result").locator(".notice.warning")
    expect(headline).to_contain_text('cannot say "Service now"')
    expect(headline).to_contain_text('services are left at "Not known"')
    assert "Not known" in studio.client.get(f"{fan}/models/1/html").text
    assert "not tested" in studio.get(f"{fan}/models")
    assert "This model is fit for use." in log_and_train("yes", "2026-03-02")


def test_a_files_own_date_does_not_show_independence(studio, fan, sounds):
    studio.drop("fan", {"a.wav": sounds[0]})
    with studio.shelf("fan").editing() as workspace:
        workspace.put(workspace.kept[0], file_time=datetime(2026, 1, 5, tzinfo=UTC))
    studio.upload(f"{fan}/service-log/import", "log", b"2026-01-01\n2026-03-02\n")
    studio.post(f"{fan}/service-log/file-dates")
    assert "Day 4 of a 60-day cycle" in studio.get(f"{fan}/service-log")
    [row] = labelling.rows_of(studio.shelf("fan"), studio.shelf("fan").load())
    assert (row.recorded_at, row.cycle) == (None, None)


def test_a_stray_does_not_make_a_winner(studio, mill):
    set_cycles(studio, mill, 23)
    studio.set_state(MACHINE, "simulated_day023.wav", "")
    studio.post(f"{mill}/train")
    studio.post(f"{mill}/models/1/use")
    studio.set_state(MACHINE, "simulated_day023.wav", 4)
    said = studio.post(f"{mill}/train")
    assert "held out by cycle (3 cycles)" in said
    assert "though the model learnt them: simulated_day023.wav" in said
    assert "Neither is clearly right more often" in said


def test_models_that_held_out_other_units_are_not_ranked(studio, mill):
    studio.post(f"{mill}/train")
    set_cycles(studio, mill)
    studio.post(f"{mill}/train")
    for one, other in ((1, 2), (2, 1)):
        said = studio.post(f"{mill}/models/{one}/compare", other=other)
        assert NOT_RANKED in said
        assert "Model 1 was tested by group, and these recordings call for a test by cycle" in said


def test_models_tested_on_other_recordings_are_not_ranked(studio, mill):
    studio.post(f"{mill}/train")
    keys = [studio.recordings(MACHINE)["simulated_day000.wav"].key]
    studio.post(f"{mill}/", action="aside", keys=keys)
    studio.post(f"{mill}/train")
    assert "tested on different recordings" in studio.post(f"{mill}/models/2/compare", other=1)


def test_models_of_recordings_not_shown_to_be_independent_are_not_ranked(studio, mill):
    studio.post(f"{mill}/", action="group", group="", every="on")
    assert "Do not rely on this model: nothing shows" in studio.post(f"{mill}/train")
    studio.post(f"{mill}/train", recipe="paper", window_s="4")
    assert NOT_RANKED in studio.post(f"{mill}/models/2/compare", other=1)


def test_a_stored_summary_or_winner_is_not_taken_on_trust(studio, mill):
    for seed in "01":
        studio.post(f"{mill}/train", seed=seed)
    studio.post(f"{mill}/models/2/compare", other=1)
    training, comparison = (
        studio.shelf(MACHINE).run_file(2, name) for name in ("training.json", "comparison.json")
    )
    stored = json.loads(training.read_bytes())
    assert stored["summary"][0] == "This model is fit for use."
    for each in stored["held_out"]:
        each["label"]["group"] = None
    training.write_text(json.dumps(stored))
    stored = json.loads(comparison.read_bytes()) | {"winner": "new"}
    del stored["why_not_ranked"]
    comparison.write_text(json.dumps(stored))

    said = studio.get(f"{mill}/models/2")

    assert "Do not rely on this model: nothing shows" in said
    assert NOT_RANKED in said
    assert "Unproven" in studio.get(f"{mill}/models")
