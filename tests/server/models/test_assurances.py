"""The server claims no more for a model, or for a comparison, than was tested."""

import json
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect
from sqlalchemy import select, update

from faster_device.records.reading import new_id
from faster_device.server.recordings.proposals import training_rows
from faster_device.server.store.training_tables import models
from faster_device.simulator.sound.samples import MACHINE

VIDEO = b"\0\0\0\x18ftypmp42" + bytes(100)
NOT_RANKED = "The two are not ranked"


def set_cycles(studio, mill, count=24):
    rows = "".join(f"simulated_day{n:03}.wav,{'abc'[n % 3]}\n" for n in range(count))
    studio.import_table(MACHINE, "labels", f"file,cycle\n{rows}".encode())


def test_a_state_whose_files_cannot_be_read_holds_up_training(studio, fan, sounds):
    files = {f"1/{n}.wav": sounds[n] for n in range(5)} | {"4/a.MOV": VIDEO, "4/b": VIDEO}
    said = studio.drop("fan", files | {"c.webm": b"?" * 99, "1/.d.wav": sounds[5]})
    assert all(name in said for name in ("4/a.MOV", "4/b", "c.webm", "1/.d.wav"))

    assert "4 Service now: 4/a.MOV, 4/b" in studio.post(f"{fan}/train")
    assert studio.models("fan") == {}

    studio.drop("fan", {"4/a.wav": sounds[-1]})
    assert "would lack" not in studio.get(f"{fan}/train")


def test_training_goes_on_without_unreadable_files_if_asked(studio, fan, sounds, page):
    studio.drop("fan", {f"1/{n}.wav": sounds[n] for n in range(5)} | {"3/a.wma": VIDEO})
    studio.visit(page, f"{fan}/train")
    expect(page.get_by_role("button", name="Train")).to_be_disabled()
    page.get_by_role("button", name="Go on without these files").click()
    expect(page.get_by_role("button", name="Train")).to_be_enabled()


def test_a_dropped_file_that_never_arrived_counts_as_unreadable(studio, fan):
    studio.post("/uploads?machine=fan", upload=new_id(), missing="mill/4/huge.mov")
    assert studio.catalogue("fan").lost_states == {4: ["4/huge.mov"]}


def test_services_left_at_not_known_are_named_in_the_headline(studio, fan, sounds, page):
    days = [*range(2, 8), *range(17, 23), *range(32, 38), *range(54, 60)]
    start = datetime(2026, 1, 1, 10, tzinfo=UTC)
    names = [f"{start + timedelta(days=day):%Y%m%d_%H%M%S}.WAV" for day in days]
    studio.drop("fan", dict(zip(names, sounds, strict=True)))

    def log_and_train(worn, *dates):
        for date in dates:
            studio.post(f"{fan}/services", when=date, work="parts_replaced", found_worn=worn)
        studio.visit(page, f"{fan}/proposals")
        page.get_by_role("button", name="Accept the ticked states").click()
        expect(page.get_by_text("the proposed state")).to_be_visible()
        return studio.post(f"{fan}/train")

    said = log_and_train("", "2026-01-01", "2026-03-02")
    assert "State 4: not tested" in said
    studio.visit(page, f"{fan}/models/1")
    headline = page.get_by_label("Result").locator(".notice.warning")
    expect(headline).to_contain_text('cannot say "Service now"')
    expect(headline).to_contain_text('services are left at "Not known"')
    assert "Not known" in studio.client.get(f"{fan}/models/1/html").text
    assert "not tested" in studio.get(f"{fan}/models")
    assert "This model is fit for use." in log_and_train("yes", "2026-03-02")


def test_a_files_own_date_does_not_show_independence(studio, fan, sounds):
    studio.drop(
        "fan",
        {"a.wav": sounds[0]},
        modified=int(datetime(2026, 1, 6, tzinfo=UTC).timestamp() * 1000),
    )
    studio.import_table("fan", "service-log", b"2026-01-01\n2026-03-02\n")
    studio.post(f"{fan}/proposals/file-dates")
    assert "Day 4 of a 60-day cycle" in studio.get(f"{fan}/proposals")
    [row] = training_rows(studio.catalogue("fan"))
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
    keys = [studio.recordings(MACHINE)["simulated_day000.wav"].id]
    studio.post(f"{mill}/recordings", action="leave-out", keys=keys)
    studio.post(f"{mill}/train")
    assert "tested on different recordings" in studio.post(f"{mill}/models/2/compare", other=1)


def test_models_of_recordings_not_shown_to_be_independent_are_not_ranked(studio, mill):
    studio.post(f"{mill}/recordings", action="group", group="", every="on")
    assert "Do not rely on this model: nothing shows" in studio.post(f"{mill}/train")
    studio.post(f"{mill}/train", recipe="paper", window_s="4")
    assert NOT_RANKED in studio.post(f"{mill}/models/2/compare", other=1)


def test_a_stored_summary_or_winner_is_not_taken_on_trust(studio, mill):
    for seed in "01":
        studio.post(f"{mill}/train", seed=seed)
    studio.post(f"{mill}/models/2/compare", other=1)
    with studio.server.database.writing() as connection:
        row = connection.execute(select(models).filter_by(number=2)).one()
        training, comparison = json.loads(row.training), json.loads(row.comparison)
        assert training["summary"][0] == "This model is fit for use."
        for each in training["held_out"]:
            each["label"]["group"] = None
        del comparison["why_not_ranked"]
        old = {
            "training": json.dumps(training),
            "comparison": json.dumps(comparison | {"winner": "new"}),
        }
        connection.execute(update(models).filter_by(number=2).values(old))

    said = studio.get(f"{mill}/models/2")

    assert "Do not rely on this model: nothing shows" in said
    assert NOT_RANKED in said
    assert "Unproven" in studio.get(f"{mill}/models")
