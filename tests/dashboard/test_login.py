import re

import pytest

from tests.support.fakes import NOON, a_reading
from tests.support.servers import PASSWORD


@pytest.fixture
def client(dashboard):
    dashboard.accounts.set_password("engineer", PASSWORD)
    dashboard.history.add(a_reading(), NOON)
    return dashboard.app.test_client()


def sign_in(client, name="engineer", password=PASSWORD):
    token = re.search(r'name="csrf_token" value="([^"]+)', client.get("/login").text)[1]
    return client.post("/login", data={"csrf_token": token, "name": name, "password": password})


def test_a_new_dashboard_has_no_default_user_and_says_how_to_add_one(dashboard):
    assert "add-user" in dashboard.app.test_client().get("/", follow_redirects=True).text


def test_every_route_but_the_public_ones_needs_a_login(dashboard, client):
    public = ("/login", "/logout", "/ingest", "/healthz", "/web/", "/static/")
    rules = [rule.rule for rule in dashboard.app.url_map.iter_rules()]
    paths = [rule.replace("<name>", "mill-a") for rule in rules if not rule.startswith(public)]
    assert {client.get(path).location for path in paths} == {"/login"}
    sign_in(client, " Engineer ")
    assert {client.get(path).status_code for path in paths} == {200}


def test_a_login_needs_its_csrf_token(client):
    assert client.post("/login", data={"name": "engineer", "password": PASSWORD}).status_code == 400


def test_wrong_passwords_are_throttled(client):
    assert {sign_in(client, password="guess").status_code for _ in range(10)} == {401}
    assert sign_in(client).status_code == 429


def test_a_typed_name_stays_text(client):
    assert "<script>x" not in sign_in(client, '"><script>x').text


def test_a_new_password_ends_old_sessions(dashboard, client):
    sign_in(client)
    dashboard.accounts.set_password("engineer", "another long one")
    assert client.get("/").location == "/login"


def test_the_chart_script_is_compressed_and_cached(client):
    response = client.get("/web/plotly.js", headers={"Accept-Encoding": "gzip"})
    assert (response.content_encoding, response.cache_control.immutable) == ("gzip", True)
    assert len(response.data) < 2_000_000
