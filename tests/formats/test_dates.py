from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faster_device.formats.dates import TimeColumn

DAY = datetime(2026, 3, 25, tzinfo=UTC)


def read(*cells, zone=UTC):
    column = TimeColumn(cells, zone)
    return column.fault or [column.read(cell) for cell in cells]


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-03-25", "2026/3/25", "2026. 03. 25.", "20260325", "2026年3月25日", "46106"),
        *("25/03/2026", "3/25/2026", "25.3.2026.", "25. 03. 26", "25-03-2026", "25/03/26"),
        *("25 March 2026", "March 25th, 2026", "25-Mar-26", "Wednesday, 25 March 2026"),
        *("25. März 2026", "25 mars 2026", "25 de marzo de 2026", "2026-Mar-25", "25MAR2026"),
    ],
)
def test_the_usual_spellings_of_a_day(cell):
    assert read(cell) == [DAY]


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-03-25T14:30:00Z", "2026-03-25 16:30+02:00", "20260325T143000Z", "20260325_143000"),
        *("3/25/2026 2:30 PM", "3/25/26 2:30:00\u202fp.m.", "25.03.2026 14.30", "25/03/2026 14h30"),
        *("2026-03-25 14.30", "2026-03-25_14-30-00", "25 Mar 2026, 09:30 -0500", "1774449000"),
        *("2026-03-25 14:30:00 UTC", "46106,6041666667", "March 25, 2026 at 2:30pm"),
    ],
)
def test_the_usual_spellings_of_a_time(cell):
    assert read(cell) == [DAY + timedelta(hours=14.5)]


def test_twelve_o_clock():
    assert read("3/25/2026 12:00 AM", "3/25/2026 12 PM") == [DAY, DAY + timedelta(hours=12)]


def test_a_zone_applies_only_to_times_that_name_no_offset():
    times = read("2026-01-10 12:00", "2026-07-10 12:00", "2026-07-10 12:00Z", zone=ZoneInfo("CET"))
    assert [time.astimezone(UTC).hour for time in times] == [11, 10, 12]


@pytest.mark.parametrize(
    ("cells", "month"),
    [
        (["01/02/2026", "25/02/2026"], 2),
        (["01/02/2026", "01/25/2026"], 1),
        (["01.02.2026", "03.04.2026"], 2),
        (["01.02.2026", "01.25.2026"], 1),
        (["02/02/2026"], 2),
    ],
)
def test_one_order_serves_the_whole_column(cells, month):
    assert read(*cells)[0].month == month


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (["01/02/2026", "03/04/2026"], "could be 2 January 2026 or 1 February 2026"),
        (["01/02/2026", "2026-02-25"], "could be 2 January 2026 or 1 February 2026"),
        (["25/02/2026", "02/26/2026"], "differ in the order of day and month"),
        (["26/03/15", "26/05/02"], "could be 26 March 2015 or 15 March 2026"),
        (["26-03-25"], "could be 26 March 2025 or 25 March 2026"),
    ],
)
def test_a_column_that_can_be_read_two_ways_is_refused(cells, reason):
    assert reason in read(*cells)


@pytest.mark.parametrize(
    "cell",
    [
        *("30/02/2026", "March 2026", "25/03", "14:30", "soon", "7", "1900-01-01", "25 jui 2026"),
        *("2026-03-25 25:00", "2026-03-25 14:30 PM", "2026-03-25 14:30 PST", "########"),
    ],
)
def test_what_is_not_a_date_is_not_guessed_at(cell):
    with pytest.raises(ValueError, match="is not a date"):
        read(cell)


@given(
    days=st.lists(st.integers(0, 700), min_size=1, max_size=6),
    spelling=st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d-%m-%y", "%m/%d/%y", "%d.%m.%y", "%x"]),
)
def test_a_column_is_read_rightly_or_refused(days, spelling):
    times = [DAY + timedelta(days=day) for day in days]
    found = read(*(time.strftime(spelling) for time in times))
    assert found == times or "ambiguous" in found


@given(st.lists(st.text("0123456789²٣-/.:+ TZapm", max_size=24) | st.text(), max_size=3))
def test_any_cell_gives_an_aware_time_or_a_reason(cells):
    column = TimeColumn(cells)
    for cell in cells:
        try:
            time = column.read(cell)
        except ValueError:
            continue
        assert time.utcoffset() is not None if time else column.fault or not cell
