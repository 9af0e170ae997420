from hypothesis import given
from hypothesis import strategies as st

from faster_device.hardware.modem.replies import Body, ReplyParser

STREAM = (
    b"\x00IIII\xff\xff\xff\xff\r\nRDY\r\nAT+SAPBR=2,1\r\r\n"
    b'+SAPBR: 1,1,"10.1.2.3"\r\n\r\nOK\r\n\r\n+HTTPREAD:9\r\n\r\nOK\r\n\xff12\r\nOK\r\n'
)
ITEMS = ["RDY", "AT+SAPBR=2,1", '+SAPBR: 1,1,"10.1.2.3"', "OK", Body(b"\r\nOK\r\n\xff12"), "OK"]


def parsed(*pieces):
    parser = ReplyParser()
    return [item for piece in pieces for item in parser.feed(piece)]


def test_junk_echo_and_a_body_that_says_ok_parse_alike_wherever_reads_split():
    for place in range(len(STREAM)):
        assert parsed(STREAM[:place], STREAM[place:]) == ITEMS
    assert parsed(*(bytes([byte]) for byte in STREAM)) == ITEMS


@given(st.binary())
def test_noise_does_not_hide_the_next_line(noise):
    assert parsed(noise, b"\r\nOK\r\n")[-1] == "OK"


PIECES = st.sampled_from([b"\r\n", b"> ", b"OK", b"+HTTPREAD: 3\r\n", b"+HTTPREAD: DATA,12\r\n"])


@given(st.lists(PIECES | st.binary(max_size=6)), st.integers(1, 9))
def test_any_stream_parses_alike_however_it_is_read(pieces, size):
    stream = b"".join(pieces)
    assert parsed(*(stream[i : i + size] for i in range(0, len(stream), size))) == parsed(stream)


def test_a_line_without_end_is_cut_alike_however_it_is_read():
    stream = b"x" * 10_000 + b"\r\nOK\r\n"
    assert parsed(stream[:9000], stream[9000:]) == parsed(stream)
