"""From the first cycle's recordings to models on both boxes."""

import re
from datetime import datetime
from itertools import compress

from at_the_dashboard import minute
from checks import check, same, shows
from truth import CLOCK_ERROR, DAY, FIRST_DAY, HEADLINES, ZONE, moment

RECORDINGS_TABLE = "table[aria-label=Recordings]"


def bring_the_recordings(plant):
    shows(plant.box_1.with_stick(plant.stick, "Export"), "Exported", "Safe to remove")
    plant.engineer.steps.append("Export on the box")
    untried = [each for each in plant.truth.machines.values() if each.has_untried_baseline]
    plant.engineer.upload_stick(plant.stick, untried)
    plant.box_1.renewed, plant.box_2.renewed = set(), set()
    for machine in plant.truth.machines.values():
        machine.has_model_on_server = machine.model is not None


def accept_proposals(plant, mill):
    """Only this mill's ordinary sound may be given a state, and only the true one.

    The result has the times of the recordings that were given one.
    """
    engineer = plant.engineer
    engineer.open_tab("Proposals")
    table = "table[aria-label='Proposed states']"
    ticks = [box.is_checked() for box in engineer.page.locator(f"{table} tbody input").all()]
    proposed = list(compress(engineer.rows(table), ticks))
    usual = [visit.at for visit in plant.truth.visits_to(mill) if visit.is_usual]
    times = [datetime.strptime(row[5], "%d %b %Y %H:%M").replace(tzinfo=ZONE) for row in proposed]
    for at, (*_, state, _, when, _) in zip(times, proposed, strict=True):
        is_usual = any(abs(each - at) < CLOCK_ERROR for each in usual)
        check(is_usual, f"{mill.id}'s recording of {when} would be learnt as {state}")
        # Nobody knows yet how long the present plates will last, which blurs a border by a day.
        slack = 0.6 if at > mill.replacements[-1] else 0.5
        wear = mill.wear(at)
        check(abs(int(state[0]) - wear) <= slack, f"{mill.id}, {when}: {state} at wear {wear:.2f}")
    same({row[3] for row in proposed}, set(HEADLINES.values()))
    engineer.photograph("proposed-states")
    engineer.press("Accept the ticked states")
    return times


def labels(plant):
    """The stick is uploaded, and the service log labels the mills' recordings"""
    engineer, truth = plant.engineer, plant.truth
    bring_the_recordings(plant)
    engineer.open("Recordings")
    engineer.photograph("recordings")
    counts = {row[0]: int(row[1]) for row in engineer.rows("table")}
    same(list(counts), [each.name for each in truth.machines.values()])
    for machine in truth.machines.values():
        voided = sum(each.machine is machine and not each.counts for each in plant.corrected)
        own = len(truth.visits_to(machine)) + voided
        same((machine.id, counts[machine.name]), (machine.id, own))
    for mill in truth.on("Mills"):
        engineer.open("Recordings", mill.name)
        same(engineer.texts(".notice.warning"), [])
        accept_proposals(plant, mill)


def corrected_recordings(plant):
    """A voided reading's recording is left out, and a reassigned one's has moved"""
    engineer, (voided, moved) = plant.engineer, plant.corrected
    engineer.open("Recordings", moved.machine.name)
    shows(engineer.text(RECORDINGS_TABLE), minute(moved.at))
    engineer.open("Recordings", voided.machine.name)
    times = [row[3] for row in engineer.rows(RECORDINGS_TABLE)]
    same({minute(voided.at), minute(moved.at)} & set(times), set())
    engineer.follow("Left out")
    left_out = [(row[3], row[-1]) for row in engineer.rows(RECORDINGS_TABLE)]
    same(left_out, [(minute(voided.at), "Its reading is void")])


def training(plant):
    """Each mill gets a model that is fit for use"""
    engineer = plant.engineer
    for mill in plant.truth.on("Mills"):
        engineer.open("Recordings", mill.name)
        engineer.train()
        same(engineer.text("dt:text-is('States heard') + dd"), "1, 2, 3, 4")
        same(engineer.texts("[aria-label=Result] .notice.error"), [])
        engineer.photograph("model")
        plant.model_ids[mill.id].append(engineer.put_in_use())
    engineer.unpack_folder_for_all_boxes(plant.stick)


def deploy(plant, mills):
    for box in (plant.box_1, plant.box_2):
        box.import_from(plant.stick, len(mills))
        for mill in mills:
            box.go_to(mill)
            box.choose("Status")
            same(box.find("Model")[1], plant.model_ids[mill.id][-1])
            mill.model = "trained"


def deployment(plant):
    """One stick takes the models to both boxes, which feed one history"""
    mills = plant.truth.on("Mills")
    deploy(plant, mills)
    plant.stand_in_days = {plant.day + 3, plant.day + 4}
    plant.live_until(plant.day + 6)
    plant.technician.open(mills[0].name)
    rows = plant.technician.rows("#readings")[:3]
    same([row[-1] for row in rows], ["box-1", "box-2", "box-1"])
    same({row[-2] for row in rows}, set(plant.model_ids[mills[0].id]))


def forecast(plant):
    """Past the middle of a life, the dashboard says when state 4 will come"""
    mills, staff, covered = plant.truth.on("Mills"), plant.technician, {}
    plant.live_until(plant.day + 4)
    while len(covered) < len(mills):
        plant.live_until(plant.day + 2)
        for mill in mills:
            if mill.id in covered or mill.share_of_life(plant.now) < 0.6:
                continue
            staff.open(mill.name)
            staff.photograph("forecast")
            due, true = staff.text("#due"), mill.state_4_at(plant.now)
            if "too uncertain" in due and plant.now + 4 * DAY < true:
                continue  # It may hold back, for as long as that still leaves four days' warning.
            days = [_day(text) for text in re.findall(r"\b\d+ [A-Z][a-z]{2}\b", due)]
            check(len(days) == 3, f"{mill.id} has no forecast: {due}")
            earliest, latest, likely = days if len(days) == 3 else [moment(0, 0)] * 3
            covered[mill.id] = earliest <= true <= latest + DAY
            off_days = abs(likely - true) / DAY
            check(off_days < mill.life_days(plant.now) / 4, f"{mill.id}: {due}, but {true:%d %b}")
    # The range claims four in five, so chance alone leaves out a few.
    check(sum(covered.values()) >= len(mills) / 2, f"the true day was in range for {covered}")
    return f"{sum(covered.values())} of {len(mills)} ranges held the true day"


def _day(text):
    return datetime.strptime(f"{text} {FIRST_DAY.year}", "%d %b %Y").replace(tzinfo=ZONE)
