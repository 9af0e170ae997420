import pytest

from tests.support.far_ends import Ingest
from tests.support.uplink import Hat, Uplink


@pytest.fixture
def ingest(clock):
    return Ingest(clock)


@pytest.fixture
def boot(tmp_path, clock, stack):
    """Start a box whose modem reaches `fetch`. Another call is the card's next boot."""

    def boot(fetch=None, *, hat=None, card="card", **settings):
        box = Uplink(tmp_path / card, hat or Hat(clock, fetch=fetch), **settings)
        stack.callback(box.database.close)
        return box

    return boot
