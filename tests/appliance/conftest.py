import pytest

from tests.support.box import Box


@pytest.fixture
def boot(tmp_path, clock, stack):
    def boot(**options):
        box = Box(tmp_path / "box", clock, **options)
        stack.callback(box.database.close)
        return box

    return boot
