from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faster_device.errors import ProtocolError
from faster_device.formats.wire import protocol
from faster_device.formats.wire.stick_lines import read_line, write_servers_copy
from faster_device.records.times import Precision, TimeSource
from faster_device.records.types import (
    ActionTaken,
    AlarmKind,
    Correction,
    InspectionResult,
    Label,
    LabelField,
    LabelOrigin,
    Resolution,
    ServiceEntry,
    Work,
)
from tests.support.fakes import NOON, a_reading

KEY, SECRET, ID = "ab" * 32, "cd" * 32, "0" * 24
NOTE = "Плиты & 100% =A1\n&J=1&s=x" * 80
STAMP = {"who": "шеф & co", "received_at": NOON}
FOUND = InspectionResult.DIFFERENT, ActionTaken.OTHER_WORK
RECORDS = [
    a_reading(time_source=TimeSource.HAND, follows="0123456789", received_at=NOON),
    ServiceEntry(ID, "mill-a", NOON, Work.OTHER, note=NOTE, precision=Precision.DAY, **STAMP),
    Correction(ID, None, ID, 5, "mill-b", NOTE, **STAMP),
    Label(ID, None, "mill-a", ID, LabelField.NOTE, NOTE, LabelOrigin.STAFF, 5, **STAMP),
    Label(ID, "box-1", "mill-a", ID, LabelField.STATE, "", LabelOrigin.BOX, 5, **STAMP),
    Resolution(ID, "mill-a", AlarmKind.UNFAMILIAR, ID, NOON, NOON, *FOUND, False, 5, NOTE, **STAMP),
]


@pytest.mark.parametrize("record", RECORDS)
def test_the_servers_copy_of_any_record_reads_back_whole(record):
    line = read_line(write_servers_copy(record, SECRET))
    assert line.record == record
    assert (line.is_signed_with(SECRET), line.is_signed_with(KEY)) == (True, False)


def test_a_boxs_line_is_its_request():
    entry = ServiceEntry(ID, "mill-a", NOON, Work.OTHER, device="box-1", note="&J=1")
    line = read_line(protocol.write_message(entry, "box-1", KEY, "nonce-nonce1"))
    assert (line.record, line.is_servers_copy, line.is_signed_with(KEY)) == (entry, False, True)


@pytest.mark.parametrize("record", [RECORDS[3], RECORDS[5]])
def test_a_box_cannot_speak_as_staff(record):
    short = replace(record, **{"value" if isinstance(record, Label) else "note": "4"})
    with pytest.raises(ProtocolError):
        read_line(protocol.write_message(short, "box-1", KEY, "nonce-nonce1"))


def test_a_reading_needs_a_box_with_a_proper_id():
    for device in ("", "../box"):
        with pytest.raises(ProtocolError):
            read_line(write_servers_copy(replace(RECORDS[0], device=device), SECRET))


@given(st.sampled_from(RECORDS), st.integers(0, 200), st.text(max_size=3))
def test_a_damaged_line_is_refused_or_unsigned(record, place, text):
    whole = write_servers_copy(record, SECRET)
    damaged = whole[:place] + text + whole[place + 1 :]
    with suppress(ProtocolError):
        assert read_line(damaged).is_signed_with(SECRET) == (damaged == whole)
