import openpyxl
import pytest

from faster_device.errors import TableError
from faster_device.formats.tables.labels import read_labels
from faster_device.formats.tables.service_log import read_service_log, update_service_log
from faster_device.formats.tables.table import Upload


def log_of(headings, rows):
    """`rows` has a bar between rows, and each gets a date."""
    lines = [f"2026-01-{day:02},{row}" for day, row in enumerate(rows.split("|"), start=1)]
    return Upload("log", "\n".join([f"Date,{headings}", *lines]).encode())


def machines(log, machine="mill-a", **options):
    return [entry.machine for entry in read_service_log(log, machine, **options)]


@pytest.mark.parametrize("heading", ["Machine", "Equipment", "Anlage", "", "Device", "ID"])
def test_the_column_that_names_the_machine_is_used_whatever_its_heading(heading):
    log = log_of(heading, "Mill A|Crusher|MILL A |Mill AB|MillA")
    found = machines(log, on_note=(notes := []).append)
    assert (found, notes) == (["mill-a", "crusher", "mill-a", "mill-ab", "mill-a"], [])


def test_a_number_is_matched_whole():
    log = log_of("Unit", "Pump 11|Pump 110|PUMP011|Pump 1.1")
    assert machines(log, "pump-11") == ["pump-11", "pump-110", "pump-11", "pump-1-1"]


@pytest.mark.parametrize("other", ["Pump 10", "Pump 1A", "Pump 1.2", "Sump pump"])
def test_a_longer_name_in_free_text_is_no_mention(other):
    with pytest.raises(TableError, match="in row 2, but row 3"):
        machines(log_of("Text", f"New seal on Pump 1|New seal on {other}"), "pump-1")


def test_the_machine_lists_names_count_unless_two_machines_share_one():
    names = {"m1": ["Feed pump", "10LAC01"], "m2": ["Feed pump", ""], "m3": ["Crusher"]}
    log = log_of("Machine", "10LAC01|Feed pump|Crusher")
    assert machines(log, "m1", names=names) == ["m1", "feed-pump", "m3"]
    with pytest.raises(TableError, match="'Crusher' under 'Unit'"):
        machines(log_of("Unit", "Crusher"), "m1", names=names)


def test_a_count_is_not_taken_for_a_numeric_id():
    log = log_of("Quantity,Unit", "1,Mill A|2,Mill A|1,Fan")
    assert machines(log, "1", names={"1": ["Mill A"]}) == ["1", "1", "fan"]


@pytest.mark.parametrize(
    ("headings", "rows", "cause"),
    [
        ("Notes", "Mill A: plates replaced|Fan 2 belt replaced", "under 'Notes' in row 2"),
        ("Unit", "Mill A|Mill A plates", "under 'Unit' in row 2"),
        ("Mill", "A|B", "under 'Mill' in row 2"),
        ("Mill A,Fan", "x,|,x", "under 'Mill A' in row 2"),
        ("Area,Unit", "Mill A,Mill A|Mill A,Fan", "under 'Unit' in row 2"),
        ("Name,Name2", "Mill A,Fan|Fan,Mill A", "under 'Name' in row 2"),
        ("Unit", "Mill A||Fan|", "row 3: it names no machine under 'Unit'; row 5"),
        ("Machine", "Mill A|Fan|-", "row 4: it names no machine"),
        ("Machine", "Mill A|Mill B and Mill A", "row 3: 'Mill B and Mill A'"),
        ("Machine,Name", "Mill,Mill A|Fan,Fan 2", "'Mill' under 'Machine' and 'Mill A' under"),
        ("Machine,Unit", "mill-a,Mill A|mill-a,Fan", "row 3 has 'mill-a' under 'Machine'"),
        ("Unit", "Fan 2|Pump 3", "'Fan 2' and 'Pump 3' under 'Unit'"),
        ("Equipment", "10004711|10004712", "'10004711' and '10004712'"),
        ("Equipment", "Fan 2|Fan 2", "'Fan 2' under 'Equipment'"),
        ("Area,Equipment", "Mill A,Mill|Mill A,Feeder", "'Mill' and 'Feeder' under 'Equipment'"),
        ("Asset", "10HFC01|10HNC10|10HFC01", "'10HFC01' and '10HNC10'"),
    ],
)
def test_a_log_that_leaves_the_machine_in_doubt_is_refused(headings, rows, cause):
    with pytest.raises(TableError, match=cause):
        machines(log_of(headings, rows))


@pytest.mark.parametrize(
    ("headings", "rows"),
    [
        ("Anlage", "Crusher|Conveyor|Crusher"),
        ("Note", "Mill A: plates|Fan 2 belt"),
        ("Description", "Mill A plates replaced|Crusher jaws replaced"),
        ("Machine,Name", "Mill,Mill A|Mill,Mill B"),
    ],
)
def test_a_log_that_may_mix_machines_is_refused_when_none_is_sought(headings, rows):
    with pytest.raises(TableError, match=f"under '{headings.split(',')[-1]}'"):
        machines(log_of(headings, rows), "")


def test_rows_under_a_machines_own_title_row_are_not_all_taken():
    log = Upload("log", b"Unit,Date\nMill A,\n,2026-01-01\nFan,\n,2026-02-01\n")
    with pytest.raises(TableError, match="row 3: it names no machine under 'Unit'; row 5"):
        machines(log)


@pytest.mark.parametrize(
    ("headings", "rows"),
    [
        ("Note", "Mill A was loud||"),
        ("Note", "Mill A: plates|Plates for mill-a|MILL A again"),
        ("Note", "Replaced 4 plates|Replaced 6 plates|Replaced 4 plates"),
        ("By,Order", "Ana K.,WO-1001|Ivan P.,WO-1002|Ana K.,WO-1003"),
        ("Note,Machine", "Mill A was loud,mill-a|Routine,mill-a|Fan 2 was off,mill-a"),
    ],
)
def test_a_log_of_one_machine_is_read_whole(headings, rows):
    assert machines(log_of(headings, rows)) == ["mill-a"] * 3


@pytest.mark.parametrize("machine", ["mill-a", ""])
@pytest.mark.parametrize(
    "rows",
    ["Ana K|Marko P|Ana K", "Shift A|Shift B|Shift A", "P1|P2|P1", "Took 6 hours|Took 8 hours|"],
)
def test_people_shifts_and_codes_are_not_taken_for_machines(rows, machine):
    assert machines(log_of("Remark", rows), machine) == [machine] * 3


def test_a_name_that_is_split_over_two_columns_is_joined():
    assert machines(log_of("Equipment,No", "Mill,A|Mill,B|Fan,A")) == ["mill-a", "mill-b", "fan-a"]


def test_a_label_table_of_two_pieces_of_equipment_is_refused(tmp_path):
    (tmp_path / "t.csv").write_text("file,state,Equipment\na.wav,1,Mill A\nb.wav,4,Fan 2")
    with pytest.raises(TableError, match="'Mill A' and 'Fan 2' under 'Equipment'"):
        read_labels(tmp_path / "t.csv")


def test_a_merged_cell_names_the_machine_of_each_of_its_rows(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Asset", "Date"])
    for day, name in enumerate(["Mill A", None, "Fan", None], start=1):
        workbook.active.append([name, f"2026-01-0{day}"])
    for cells in ("A2:A3", "A4:A5"):
        workbook.active.merge_cells(cells)
    workbook.save(tmp_path / "log.xlsx")
    assert machines(tmp_path / "log.xlsx") == ["mill-a", "mill-a", "fan", "fan"]


def test_an_export_to_the_stick_keeps_each_rows_machine(tmp_path):
    (path := tmp_path / "log.csv").write_bytes(log_of("Equipment", "Mill A|Fan 2").content)
    for _ in range(2):
        update_service_log(path, [], machine="mill-a")
        assert machines(path) == ["mill-a", "fan-2"]
