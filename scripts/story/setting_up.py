"""The first week."""

from checks import check, same, shows
from routine import FIRST_WEEK_DAYS
from truth import RECORDING_S, UNCHANGED


def machine_list(plant):
    """The machine list comes from a spreadsheet"""
    engineer, machines = plant.engineer, plant.truth.machines.values()
    engineer.take_up(plant.first_admin_link)
    engineer.follow("Add your machines", "Import")
    sheet = {"name": "unit-1.csv", "mimeType": "text/csv", "buffer": plant.truth.spreadsheet()}
    engineer.field("Excel").set_input_files(sheet)
    engineer.press("Show what would change")
    shows(engineer.text("h2"), f"{len(machines) + 3} changes")
    engineer.press("Apply")
    listed = [row[:3] for row in engineer.rows("table")]
    same(listed, [[each.name, each.id, each.asset_tag] for each in machines])

    engineer.follow("Users")
    engineer.field("Name").fill(plant.technician.name)
    engineer.page.locator("form.card select").select_option("technician")
    engineer.press("Add user")
    plant.technician.take_up(engineer.text("#secret"))
    for mill in plant.truth.on("Mills"):
        plant.technician.log_replacement(mill, mill.replacements[0])
    same(set(plant.technician.fleet()), {each.name for each in machines})


def boxes(plant):
    """Each box takes its machines, routes and key from its stick folder"""
    engineer = plant.engineer
    for box, routes in ((plant.box_1, ["Mills", "Fans"]), (plant.box_2, ["Mills", "Pumps"])):
        engineer.edit_box(None)
        engineer.field("Id").fill(box.id)
        engineer.field("Seconds per recording").fill(str(RECORDING_S))
        engineer.field("Microphone gain").fill("70")
        for route in routes:
            engineer.field(route).check()
        if box is plant.box_1:
            engineer.page.get_by_label("APN From").fill("internet")
            engineer.field("Modem power key").select_option(label="SIM868 HAT (pin 4)")
        else:
            engineer.field("None: by USB stick").check()
        engineer.photograph("box-form")
        engineer.press("Save")
        plant.keys.append(engineer.hand_settings_to(box, plant.stick))
        box.choose("Walk a route")
        same([bottom for _, bottom in box.screens()], [f"> {each}" for each in (*routes, "Back")])
    plant.box_1.has_signal = True
    shows(plant.box_1.choose("This box", "Send a test"), "Test arrived")
    engineer.open("Boxes")
    shows(engineer.text("#box-1"), "just now")
    shows(engineer.text("#box-2"), "Never by network")


def record_only(plant):
    """The first visits only record"""
    plant.live_until(FIRST_WEEK_DAYS - 2)
    expected = {
        each.name: "No readings" if each.route == "Pumps" else "No model"
        for each in plant.truth.machines.values()
    }
    same(plant.technician.fleet(), expected)


def no_signal(plant):
    """The box with no signal is imported by stick, and twice adds nothing"""
    count = sum(visit.box == "box-2" for visit in plant.truth.visits)
    given = len(plant.truth.on("Mills"))  # Its stick folder had each mill's last plate change.
    shows(plant.carry_stick_from_box_2(), f"Imported {count} new records; {given} already known")
    shows(plant.carry_stick_from_box_2(), f"Imported 0 new records; {count + given} already known")
    same(set(plant.technician.fleet().values()), {"No model"})


def baselines(plant):
    """The fifth visit gives each fan and pump a baseline"""
    plant.live_until(FIRST_WEEK_DAYS - 1)
    plant.carry_stick_from_box_2()
    others = [each for each in plant.truth.machines.values() if not each.is_mill]
    same([each.id for each in others if each.model != "baseline"], [])
    plant.live_until(18)
    fleet = plant.technician.fleet()
    plant.technician.photograph("fleet-with-baselines")
    for each in others:
        same(fleet[each.name], plant.truth.visits_to(each)[-1].headline)
    shows(plant.technician.text(), "Provisional model")
    healthy = sum(fleet[each.name] == UNCHANGED for each in others)
    check(healthy >= 0.9 * len(others), f"only {healthy} of {len(others)} read as unchanged")
