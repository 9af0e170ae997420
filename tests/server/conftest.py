import pytest

from tests.support.postgres import running_postgres
from tests.support.staff import Works


@pytest.fixture(scope="session")
def new_postgres():
    with running_postgres() as new_database:
        yield new_database


@pytest.fixture(params=["sqlite", "postgres"])
def place(request, tmp_path):
    """Every test that stores anything runs on both databases."""
    if request.param == "sqlite":
        return tmp_path / "dashboard"
    return request.getfixturevalue("new_postgres")()


@pytest.fixture
def works(place, stack):
    return Works(place, stack)
