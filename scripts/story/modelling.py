"""From the first cycle's recordings to models on both boxes."""

import re
from datetime import datetime

from checks import check, same, shows
from truth import CLOCK_ERROR, DAY, FIRST_DAY, HEADLINES, ZONE, moment


def studio_minute(when):
    return f"{when.astimezone(ZONE):%Y-%m-%d %H:%M}"


def bring_to_the_studio(plant):
    studio, engineer = plant.studio, plant.engineer
    shows(plant.box_1.with_stick(plant.stick, "Export"), "Exported", "Safe to remove")
    studio.open_stick(plant.stick)
    same(studio.texts("[role=alert]"), [])
    studio.upload("Import the service log", engineer.exported("Service log"))
    same(studio.texts("[role=alert]"), [])
    return studio.upload(
        "Import the recordings to review", engineer.exported("Recordings to review")
    )


def review(plant, machine, visits, findings):
    """The engineer leaves out each recording on which staff have a finding."""
    studio = plant.studio
    for visit, finding in zip(visits, findings, strict=True):
        studio.open(machine.name, "Review")
        row = studio.page.locator("tbody tr").first
        shows(row.inner_text(), studio_minute(visit.at), finding)
        with studio.page.expect_navigation():
            row.get_by_role("link").click()
        studio.photograph("review")
        studio.field("Leave it out of training").check()
        studio.press("Save")
    studio.open(machine.name)
    same(studio.texts(".notice.warning"), [])


def accept_proposals(plant, mill):
    """Only this mill's ordinary sound may be given a state, and only the true one."""
    studio = plant.studio
    studio.open(mill.name, "Service log")
    table = "table[aria-label='Proposed states']"
    ticks = [box.is_checked() for box in studio.page.locator(f"{table} tbody input").all()]
    proposed = [row for row, is_ticked in zip(studio.rows(table), ticks, strict=True) if is_ticked]
    usual = [visit.at for visit in plant.truth.visits_to(mill) if visit.is_usual]
    for *_, when, _, state, _ in proposed:
        at = datetime.fromisoformat(when).replace(tzinfo=ZONE)
        is_usual = any(abs(each - at) < CLOCK_ERROR for each in usual)
        check(is_usual, f"{mill.id}'s recording of {when} would be learnt as {state}")
        # Nobody knows yet how long the present plates will last, which blurs a border by a day.
        slack = 0.6 if at > mill.replacements[-1] else 0.5
        wear = mill.wear(at)
        check(abs(int(state[0]) - wear) <= slack, f"{mill.id}, {when}: {state} at wear {wear:.2f}")
    same({row[-2] for row in proposed}, set(HEADLINES.values()))
    studio.photograph("proposed-states")
    studio.press("Accept the ticked states")


def labels(plant):
    """The studio labels the mills' recordings from the service log"""
    studio, engineer, truth = plant.studio, plant.engineer, plant.truth
    engineer.open("Admin")
    machine_list = engineer.download("Export")
    studio.open("From the dashboard", "import the dashboard's machine list")
    studio.field("Excel").set_input_files(machine_list)
    studio.press("Show what would change")
    studio.press("Apply")
    shows(bring_to_the_studio(plant), "Mill A: 2 recordings to review")
    findings = ["Voided: The microphone was at a fan", "Reassigned to mill-b"]
    review(plant, truth.machines["mill-a"], plant.corrected, findings)

    studio.open()
    studio.photograph("workspaces")
    counts = {row[0]: int(row[1]) for row in studio.rows("table")}
    same(list(counts), [each.name for each in truth.machines.values()])
    for machine in truth.machines.values():
        own = [each for each in truth.visits_to(machine) if each not in plant.corrected]
        same((machine.id, counts[machine.name]), (machine.id, len(own)))
    for mill in truth.on("Mills"):
        accept_proposals(plant, mill)


def training(plant):
    """Each mill gets a model that is fit for use"""
    for mill in plant.truth.on("Mills"):
        plant.studio.train(mill)
        same(plant.studio.text("dt:text-is('States heard') + dd"), "1, 2, 3, 4")
        same(plant.studio.texts("[aria-label=Result] .notice.error"), [])
        plant.studio.photograph("model")
        plant.model_ids[mill.id].append(plant.studio.write_to(plant.stick))


def deploy(plant, mills):
    for box in (plant.box_1, plant.box_2):
        same(box.with_stick(plant.stick, "Import"), (f"Imported {len(mills)}", "Safe to remove"))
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
