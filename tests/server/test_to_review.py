from datetime import timedelta


def to_review(works):
    findings = works.staff().table("/export/findings.csv")
    return {each["recording_id"]: (each["machine"], each["finding"]) for each in findings}


def test_every_recording_behind_a_wrong_alarm_is_listed_and_no_later_one(works):
    cause = works.measure(2, 4)
    repeat = works.measure(4, every=timedelta(minutes=6))
    works.measure(3)
    works.resolve("different", details="Blocked feeder")
    works.measure(4)
    found = ("mill-a", "A different fault: Blocked feeder")
    assert to_review(works) == {cause.recording_id: found, repeat.recording_id: found}


def test_what_staff_void_or_reassign_is_listed_under_the_machine_that_has_its_sound(works):
    works.list_machine("mill-b")
    voided, moved, restored, undone = (works.measure("no_model") for _ in range(4))
    staff = works.staff()
    staff.post(f"/readings/{voided.id}/void", reason="At a fan")
    staff.post(f"/readings/{moved.id}/assign", machine="mill-b", reason="Next mill")
    staff.post(f"/readings/{restored.id}/void", reason="In doubt")
    staff.post(f"/readings/{restored.id}/assign", machine="mill-a", reason="It was right")
    works.correct(undone)  # The box's own stick tells the studio of this one.
    assert to_review(works) == {
        voided.recording_id: ("mill-a", "Voided: At a fan"),
        moved.recording_id: ("mill-a", "Reassigned to mill-b: Next mill"),
    }
