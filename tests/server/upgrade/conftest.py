import shutil

import pytest

from tests.support.stores import OLD_SAMPLES


@pytest.fixture
def old_studio(tmp_path):
    return shutil.copytree(OLD_SAMPLES / "studio", tmp_path / "studio")


@pytest.fixture
def old_dashboard(tmp_path):
    return shutil.copytree(OLD_SAMPLES / "dashboard", tmp_path / "old-dashboard")
