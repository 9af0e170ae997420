import pytest

from tests.support.small_plant import SmallPlant


@pytest.fixture
def plant(tmp_path, stack, clock, model):
    return SmallPlant(tmp_path, stack, clock, model)
