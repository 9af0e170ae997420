"""Alarms, true and false, and what follows from them."""

import re
from datetime import timedelta

from at_the_box import NEW_BASELINE, REPEAT
from at_the_dashboard import minute
from browsing import DOWNLOAD
from checks import check, same, shows
from modelling import RECORDINGS_TABLE, accept_proposals, bring_the_recordings, deploy
from truth import HEADLINES, SEVERITIES, UNCHANGED, ZONE, Visit

from faster_device.records.findings import Cause

_SPALL = 3
"""It is the size of the fan's bearing fault, from 1 (none) to 4."""
_BEARING_ALARM = "Sound changed, warning: {}"
_PERIOD = timedelta(minutes=120)
_MOST_STEPS_TO_A_BETTER_MODEL = 9


def worn_mills(plant):
    """Each worn mill is repeated, raises one alarm and gets new plates"""
    plant.live_until(133)  # The routine checks each repeat and each alarm as it comes.
    for mill in plant.truth.on("Mills"):
        same((len(mill.replacements), plant.alarms.count(f"Service now: {mill.name}")), (3, 1))
        plant.technician.open(mill.name)
        entries = 4 if mill.id == "mill-c" else 3  # One of its changes was logged twice.
        same(plant.technician.text("#service-log").count("Wear parts replaced"), entries)
        shows(plant.technician.text(), "As reported. Done: wear parts replaced.")
    plant.technician.photograph("after-an-alarm")


def unattended(plant):
    """Left at a fan, box-2 takes box-1's baseline, repeats a warning, and names the race"""
    box, engineer, fan = plant.box_2, plant.engineer, plant.truth.on("Fans")[-1]
    engineer.edit_box(box.id)
    engineer.field("Use").select_option(label=f"Unattended at {fan.name}")
    engineer.field("Minutes between readings").fill("120")
    engineer.field("Mobile modem").check()
    engineer.page.get_by_label("APN From").fill("internet")
    engineer.press("Save")
    plant.box_1.with_stick(plant.stick, "Export")
    # It takes the settings, the server's baseline, and then any newer one of box-1's.
    engineer.hand_settings_to(box, plant.stick, changes=2 + (fan.id in plant.box_1.renewed))
    box.listen_to(fan)
    box.press("hold")

    started_at, expected, fan.fault = plant.now, [], Cause.INNER_RACE
    for sounds_like, headlines in ((None, [UNCHANGED]), (_SPALL, ["Warning"] * 2)):
        fan.sounds_like, due_at = sounds_like, started_at + bool(expected) * _PERIOD
        box.listen_to(fan)
        box.wait(_PERIOD * 0.75, step=timedelta(minutes=1))
        expected += [Visit(fan, due_at, box.id, each, fan.model, False) for each in headlines]
    plant.truth.visits += expected
    shows(box.choose("Last reading", "Show it"), "Warning", "Inner race")
    engineer.open(fan.name)
    engineer.photograph("unattended")
    seen = [row[1] for row in engineer.rows("#readings") if row[-1] == box.id]
    for verdict, visit in zip(reversed(seen), expected, strict=True):
        shows(verdict, visit.headline)
    plant.expect_alarm(_BEARING_ALARM.format(fan.name), "It rattles. Overhaul tomorrow")
    shows(plant.technician.text("#evidence"), "times shaft speed", "inner race")
    plant.technician.photograph("bearing-alarm")

    engineer.edit_box(box.id)
    engineer.field("Use").select_option(label="Carried round by an operator")
    engineer.field("None: by USB stick").check()
    engineer.press("Save")
    engineer.hand_settings_to(box, plant.stick)


def overhaul(plant):
    """After its overhaul the fan sounds different, and the box offers a new baseline"""
    box, fan = plant.box_1, plant.truth.on("Fans")[-1]
    plant.live_until(plant.day + 1)
    fan.sounds_like, fan.fault, fan.speed = None, None, fan.speed * 1.1
    box.log(fan, "Parts replaced", "Today", "Worn out")
    same(box.press("ok")[0], NEW_BASELINE)
    same(box.press("ok"), ("First measure it", "5 more times"))
    alarm = _BEARING_ALARM.format(fan.name)
    plant.resolve(alarm, "As reported", "Wear parts", "New bearings and pulley")
    visits = []
    for _ in range(5):
        box.wait(timedelta(minutes=30))
        box.go_to(fan)
        visits.append(box.measure(fan))
        offer = box.press("ok")[0]
    if offer == REPEAT:  # That comes first, whenever the sound is far off.
        visits.append(box.measure(fan))
        offer = box.press("ok")[0]
    same(offer, NEW_BASELINE)
    box.learn_baseline(fan)
    for visit in visits:
        visit.is_usual = False
        check(visit.headline in SEVERITIES, f"the faster fan read {visit.headline}")
    # The old baseline judged those readings, so a warning among them raises an alarm of its own.
    if alarm := next((visit.alarm for visit in visits if visit.alarm), None):
        plant.expect_alarm(alarm, "It is the sound of the new pulley")
        plant.resolve(alarm, "As reported", "Nothing", "It has a new baseline")
    plant.live_until(plant.day + 1)
    box.go_to(fan)
    same(box.measure(fan).headline, UNCHANGED)
    same(plant.technician.fleet()[fan.name], UNCHANGED)


def false_alarm(plant):
    """A false alarm marks its recordings for review, and the engineer leaves them out"""
    plant.live_until(141)
    mill = min(plant.truth.on("Mills"), key=lambda each: each.share_of_life(plant.now))
    plant.misheard = plant.mishear(mill)
    same(next(iter(plant.technician.fleet().values())), HEADLINES[4])
    plant.technician.photograph("fleet-with-an-alarm")
    plant.resolve(f"Service now: {mill.name}", "False alarm", "Nothing", "The feeder was blocked")

    plant.live_until(151)
    engineer = plant.engineer
    engineer.steps[:] = ["Resolve"]  # The technician's step is the first towards a better model.
    bring_the_recordings(plant)
    engineer.open("Recordings", mill.name, "Review 2 recordings")
    engineer.photograph("review")
    for row, visit in zip(engineer.rows(RECORDINGS_TABLE), plant.misheard, strict=True):
        shows(row, minute(visit.at), "False alarm: The feeder was blocked")
    engineer.field("Tick all rows").check()
    engineer.press("Leave out")
    engineer.open_tab("Recordings")
    same(engineer.texts(".notice.warning"), [])


def retraining(plant):
    """The retrained model is compared with the one in use, and goes onto the stick"""
    engineer, mill = plant.engineer, plant.misheard[0].machine
    labelled_at = accept_proposals(plant, mill)
    shows(engineer.train(), "Against model 1, the one in use", "did not learn from")
    engineer.photograph("comparison")
    rows = engineer.rows("table[aria-label='Both models on the same recordings']")
    same([row[0] for row in rows], ["Model 2", "Model 1"])
    (new, of_new), (old, of_old) = (map(int, re.findall(r"\d+", row[1])) for row in rows)
    # Model 1 heard the start of the second cycle, so only the third is new to it.
    same(of_old, sum(at > mill.replacements[2] for at in labelled_at))
    later = [e for e in plant.truth.visits_to(mill) if e.at > mill.replacements[2] and e.is_usual]
    check(of_new == of_old and len(later) / 3 <= of_old <= len(later), f"{rows} of {len(later)}")
    check(min(new, old) >= 0.7 * of_old, f"the models are right too seldom: {rows}")
    plant.model_ids[mill.id].append(engineer.put_in_use())
    engineer.unpack_folder_for_all_boxes(plant.stick)
    steps = engineer.steps
    check(len(steps) <= _MOST_STEPS_TO_A_BETTER_MODEL, f"it took these steps: {steps}")
    same(steps.count(DOWNLOAD), 1)
    deploy(plant, [mill])
    return f"{new} against {old} right, of {of_old}; {len(steps)} steps from the false alarm"


def analysing_again(plant):
    """Analysing a stored recording again supersedes its reading, and raises no alarm"""
    box, staff, visit = plant.box_1, plant.technician, plant.misheard[-1]
    box.go_to(visit.machine)
    when = f"{visit.at.astimezone(ZONE):%d %b %H:%M}"
    same(box.choose("This machine", "Analyse stored", when)[0], HEADLINES[4])
    staff.open(visit.machine.name, "All readings")
    rows = [row for row in staff.rows("table") if row[0] == minute(visit.at)]
    old_id, new_id = plant.model_ids[visit.machine.id]
    seen = {(row[-2], "Superseded" in row[1]) for row in rows}
    check({(new_id, False), (old_id, True)} <= seen, f"the readings are {rows}")
    same(staff.fleet()[visit.machine.name], plant.truth.visits_to(visit.machine)[-1].headline)
