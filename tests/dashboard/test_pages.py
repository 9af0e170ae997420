from datetime import timedelta

import pytest
from playwright.sync_api import expect

from faster_device.reading import Mark, Outcome, State, Verdict
from tests.support.fakes import NOON, a_reading
from tests.support.servers import PASSWORD


def verdict(state):
    return Verdict(Outcome.OK, State(state), wear=state, confidence=0.9)


@pytest.mark.parametrize("width", [360, 1280])
def test_staff_sign_in_and_see_each_machines_state_over_time(dashboard, page, width, tmp_path):
    dashboard.accounts.set_password("engineer", PASSWORD)
    past = [verdict(1), verdict(2), Verdict(Outcome.SILENT), verdict(3), verdict(4)]
    readings = [
        *(
            a_reading(recorded_at=NOON - timedelta(days=5 - n), verdict=v)
            for n, v in enumerate(past)
        ),
        a_reading(recorded_at=None, marks=frozenset([Mark.CUT_SHORT])),
        a_reading(machine="a-fan", verdict=verdict(1), marks=frozenset([Mark.SIMULATED])),
        a_reading(machine="pump", verdict=Verdict(Outcome.NO_MODEL)),
    ]
    for reading in readings:
        dashboard.history.add(reading, NOON)

    page.set_viewport_size({"width": width, "height": 800})
    page.goto(dashboard.url)
    page.get_by_label("Name").fill("engineer")
    page.get_by_label("Password").fill(PASSWORD)
    page.screenshot(path=tmp_path / "login.png")
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator(".card h2")).to_have_text(["mill-a", "pump", "a-fan"])
    expect(page.get_by_role("link", name="a-fan")).to_contain_text("Simulated")
    page.screenshot(path=tmp_path / "machines.png")

    page.get_by_role("link", name="mill-a").click()
    expect(page.locator(".chart .point")).to_have_count(5)
    assert page.evaluate("document.querySelector('.chart').data[1].y") == [1, 2, 0, 3, 4]
    expect(page.locator(".spread .state")).to_have_text("4 Service now")
    expect(page.get_by_role("row", name="Time unknown")).to_contain_text("Cut short")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.screenshot(path=tmp_path / "machine.png", full_page=True)

    page.get_by_role("button", name="Sign out").click()
    page.goto(dashboard.url)
    expect(page.get_by_role("heading")).to_have_text("Sign in")
