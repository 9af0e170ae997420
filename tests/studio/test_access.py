import re
import signal
import subprocess
import sys
from urllib.request import urlopen

import psutil
import pytest


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.rebound.example:8070"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_strangers_are_refused(studio, fan, headers):
    form = {"name": "Pump", "csrf_token": studio.token}
    assert studio.client.get(f"{fan}/labels.csv", headers=headers).status_code == 403
    assert studio.client.get("/folder/open", headers=headers).status_code == 403
    assert studio.client.post("/machines", data=form, headers=headers).status_code == 403
    assert len(studio.store.load().machines) == 1


def test_a_link_from_elsewhere_reaches_only_the_first_page(studio, fan):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert studio.client.get("/", headers=link).status_code == 200
    assert studio.client.get(f"{fan}/", headers=link).status_code == 403


def test_a_change_needs_the_pages_token(studio, fan):
    assert studio.client.post("/machines", data={"name": "Pump"}).status_code == 400
    assert studio.client.put(f"{fan}/drops?batch=a&path=a.wav", data=b"x").status_code == 400


def test_the_command_listens_on_loopback_and_stops_quietly(tmp_path):
    command = [sys.executable, "-m", "faster_device", "studio", "--port", "0", "--data", tmp_path]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            with urlopen(re.search(r"http://[\d.:]+", run.stdout.readline())[0]) as response:
                assert b"Use sample recordings" in response.read()
            sockets = psutil.Process(run.pid).net_connections()
            assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
        finally:
            run.send_signal(signal.SIGTERM)
        assert (run.communicate()[1], run.returncode) == ("", 0)
