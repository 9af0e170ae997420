from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faster_device.errors import FasterError, SettingsError, TableError
from faster_device.formats.settings.toml_file import load_settings, merge_settings, write_settings
from faster_device.formats.stick.box_folder import box_settings
from faster_device.formats.tables.intervals import interval_words, read_interval_h
from faster_device.formats.tables.machine_sheet import plant_to_csv, with_sheet
from faster_device.formats.tables.table import Upload
from faster_device.records.machine_list import (
    ListedBox,
    Machine,
    MachineList,
    Route,
    make,
    read_machine_list,
)
from faster_device.server.machines.list_changes import changes

PLANT = MachineList(
    machines=[
        Machine(id=id_, name=f"Mill {id_}", site="North", time_zone="Europe/Oslo", interval_h=48)
        for id_ in "abc"
    ],
    routes=[Route(name="Mills", machines=["c", "a", "b"]), Route(name="Short", machines=["b"])],
    boxes=[ListedBox(id="box-1", apn="internet", sim_pin="4711")],
)
TEXTS = st.text("=-'\";,0é1 a", max_size=6)


def sentences(old, new):
    return list(map(str, changes(old, new)))


def imported(text, plant=PLANT):
    return with_sheet(plant, Upload("sheet", text.encode()))


@st.composite
def plants(draw):
    ids = draw(
        st.lists(st.from_regex(r"[01a][01e_-]{0,3}", fullmatch=True), min_size=1, unique=True)
    )
    intervals = st.none() | st.sampled_from([0.25, 1.5, 36, 168])
    machines = [
        draw(st.builds(Machine, id=st.just(id_), name=TEXTS, site=TEXTS, interval_h=intervals))
        for id_ in ids
    ]
    stops = st.lists(st.sampled_from(ids), min_size=1, unique=True)
    return MachineList(
        machines=machines, routes=[Route(name=n, machines=draw(stops)) for n in "=-"]
    )


@given(plants())
def test_an_exported_list_imports_as_the_same_list(plant):
    sheet = Upload("sheet", plant_to_csv(plant))
    assert sentences(plant, with_sheet(MachineList(), sheet)) == []
    assert with_sheet(plant, sheet) == plant == read_machine_list(plant.model_dump_json())


def test_what_a_sheet_does_not_mention_stays():
    assert sentences(PLANT, imported("Name;Asset tag\nMILL A;10HFC01\nMühle Süd;7\nTotal;\n")) == [
        "Changed the machine a: name from Mill a to MILL A; asset tag from none to 10HFC01",
        "Added the machine muhle-sud: name Mühle Süd; asset tag 7; time zone Europe/Oslo",
    ]


def test_a_machine_column_may_hold_names():
    found = imported("Machine,Site\nMill b,South\nC,East\n")
    assert [machine.site for machine in found.machines] == ["North", "South", "East"]


@pytest.mark.parametrize(
    ("sheet", "mills"),
    [
        ("id,route\na,Mills.\nb,mills\nc,mills", "abc"),
        ("id,route,stop\na,mills,30\nb,mills,10\nc,mills,20", "bca"),
        ("id,route\nd,mills\na,mills", "cabd"),
        ("id,route,stop\nd,mills,1", "dcab"),
        ("id,route\na,", "cb"),
    ],
)
def test_a_route_follows_its_stops_or_else_its_rows(sheet, mills):
    assert imported(sheet).route("Mills").machines == tuple(mills)


def test_all_faults_of_a_sheet_are_listed_at_once():
    with pytest.raises(TableError) as error:
        imported("id,time zone,interval\nx,Olso,\ny,,7\nA,,\na,UTC,\n,UTC,\n")
    assert list(error.value.faults) == [
        "row 2: time zone should be a name such as Europe/Oslo, not 'Olso'",
        "row 3: the interval '7' should be written like 7 days or 12 hours",
        "row 5: the id a is also in row 4, which differs under 'id': "
        "give each machine its own id, in a column headed id",
        "row 6: it has neither an id nor a name",
    ]


@given(st.text("ab1,;\n. é-", max_size=40))
def test_any_sheet_is_imported_or_refused(rows):
    with suppress(FasterError):
        assert imported(f"id,route,stop,interval days\n{rows}").boxes == PLANT.boxes


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("Weekly", 168),
        ("every 2 days", 48),
        ("1,5 d", 36),
        ("12h", 12),
        ("30 min", 0.5),
        ("", None),
    ],
)
def test_an_interval_is_typed_in_words(text, hours):
    assert read_interval_h(text) == hours == read_interval_h(interval_words(hours))


@pytest.mark.parametrize("text", ["7", "3 m", "1.500 hours", "often"])
def test_a_doubtful_interval_is_refused(text):
    with pytest.raises(ValueError, match="7 days or 12 hours"):
        read_interval_h(text)


def test_the_audit_never_shows_a_secret():
    new = PLANT.with_box(ListedBox(id="box-1", apn="internet", sim_pin="1234", apn_password="hush"))
    assert sentences(PLANT, new) == ["Changed the box box-1: APN password set; SIM PIN set"]
    assert "4711" not in f"{sentences(MachineList(), PLANT)} {PLANT!r}"


@pytest.mark.parametrize(
    ("choice", "machines", "routes"),
    [({}, "abc", 2), ({"routes": ["Short"]}, "b", 1), ({"unattended_at": "c"}, "c", 0)],
)
def test_a_box_gets_the_machines_that_it_visits(choice, machines, routes):
    settings = box_settings(PLANT, ListedBox(id="box-2", **choice))
    assert [machine.id for machine in settings.machines] == list(machines)
    assert len(settings.routes) == routes


def test_a_new_stick_ends_a_schedule_and_leaves_the_wiring_and_the_key(tmp_path):
    live = tmp_path / "faster.toml"
    live.write_text("[buttons]\nok_pin = 22\n[modem]\npower_pin = 5\n")
    for choice, key in [({"unattended_at": "a"}, "ab" * 32), ({}, None)]:
        sent = box_settings(PLANT, ListedBox(id="box-2", apn="apn", **choice), ("http://host", key))
        live.write_bytes(merge_settings(live, write_settings(sent)))
    settings = load_settings(live)
    assert (settings.schedule, settings.buttons.ok_pin, settings.modem.power_pin) == (None, 22, 5)
    assert settings.dashboard.key.get_secret_value() == "ab" * 32


@pytest.mark.parametrize(
    ("stored", "cause"), [('{"format": 2, "new": 1}', "another version"), ("[", "damaged")]
)
def test_a_stored_list_is_checked_on_opening(stored, cause):
    with pytest.raises(SettingsError, match=cause):
        read_machine_list(stored)


def test_an_id_that_windows_reserves_is_refused_because_it_names_a_folder():
    with pytest.raises(TableError, match="row 2: id cannot be aux, which Windows"):
        imported("name\nAUX\n")
    with pytest.raises(SettingsError, match="Id cannot be com1"):
        make(ListedBox, {"id": "com1"})
    assert imported("name\nAux 1\n").machine("aux-1")


@pytest.mark.parametrize(("encoding", "count"), [("cp1250", 1), ("utf-8", 0), ("utf-16", 0)])
def test_letters_that_had_to_be_guessed_are_pointed_out(encoding, count):
    with_sheet(PLANT, Upload("sheet", "name\nČekić\n".encode(encoding)), (notes := []).append)
    assert ["code page" in note for note in notes] == [True] * count


@pytest.mark.parametrize("typed", ["GMT+1", "UTC+1", "CEST", "Central", "West"])
def test_a_zone_that_names_no_place_is_neither_guessed_nor_steered_wrong(typed):
    with pytest.raises(TableError, match="such as Europe/Podgorica"):
        imported(f"name,time zone\nFan,{typed}\n")


def test_a_name_that_gives_no_id_asks_for_one():
    with pytest.raises(TableError, match=r"'Млин' is .* needs an id column") as refusal:
        imported("name\nМлин\n")  # noqa: RUF001
    assert "code page" not in str(refusal.value)


def test_a_total_row_is_passed_over_whatever_it_holds():
    assert imported("name,interval\nFan,weekly\nTotal,1 machine\n") == imported(
        "name,interval\nFan,weekly\n"
    )


def test_each_of_a_rows_faults_is_listed():
    with pytest.raises(TableError) as refusal:
        imported("name,time zone,interval,route,stop\nFan,Mars,often,Fans,a\n")
    faults = zip(("often", "stop 'a'", "'Mars'"), refusal.value.faults, strict=True)
    assert [words in fault for words, fault in faults] == [True] * 3


def names_in(sheet):
    return {machine.id: machine.name for machine in imported(sheet, MachineList()).machines}


@pytest.mark.parametrize("heading", ["Unit", "Location", "Tag", "No.", ""])
def test_rows_of_one_name_that_differ_in_any_column_need_ids(heading):
    with pytest.raises(TableError) as refusal:
        names_in(f"Machine,{heading}\nFeed pump,1\nFeed pump,2\nFeed pump,3\n")
    cause = f"is also in row 2, which differs under '{heading or 'no. 2'}': give each machine its"
    assert [cause in fault for fault in refusal.value.faults] == [True, True]
    with_ids = f"Machine,{heading},id\nFeed pump,1,p1\nFeed pump,2,p2\n"
    assert names_in(with_ids) == {"p1": "Feed pump", "p2": "Feed pump"}


def test_a_machine_on_several_routes_takes_one_row():
    with pytest.raises(TableError, match="one row, with ; between its routes"):
        imported("name,route\nFan,East\nFan,West\n")
    routes = imported("name,route\nFan,East; West\nFan,East; West\n", MachineList()).routes
    assert {route.name: route.machines for route in routes} == {"East": ("fan",), "West": ("fan",)}


@pytest.mark.parametrize(
    "sheet",
    [
        "ID,Machine,Location\nm1,Mill A,North\n,Fan,South",
        "Machine,Machine ID\nMill A,m1\nFan,fan",
        "ID,Name,Machine\nm1,Mill A,Ball mill\nfan,Fan,Axial fan",
    ],
)
def test_names_beside_ids_are_kept(sheet):
    assert names_in(sheet) == {"m1": "Mill A", "fan": "Fan"}


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        ("ID,Description\nm1,Mill A", "'Description' may hold the machines' names"),
        ("ID,Description\nFWP,Feed pump", "'Description' may hold"),
        ("ID,Machine Description\nPUMP 1,Feed pump", "'Machine Description' may hold"),
        ("ID,Asset\nm1,Mill A", "'Asset' may hold"),
        ("Machine,Anlage\n10HFC01,Mill A", "'Anlage' may hold"),
        ("ID,Name,Machine\nm1,,Mill A", "row 2: its name is empty, but 'Machine' has 'Mill A'"),
        ("Tag,Equipment\nm1,Mill A", "no column headed id, name or machine"),
    ],
)
def test_a_sheet_that_would_lose_its_names_is_refused(sheet, cause):
    with pytest.raises(TableError, match=cause):
        names_in(sheet)


def test_remarks_are_not_taken_for_lost_names():
    assert names_in("Machine,Remarks\nMill A,very loud") == {"mill-a": "Mill A"}
    assert names_in("id,Remarks,name\nm1,very loud,") == {"m1": ""}
    assert set(names_in("Machine,Area\nMill A,Boiler\nP-101,Yard")) == {"mill-a", "p-101"}
    assert names_in("id,site,manufacturer\nm1,North,Loesche") == {"m1": ""}
    named = PLANT.with_machine(Machine(id="m1", name="Mill 1"))
    assert imported("id,Remarks\nm1,very loud", named) == named
