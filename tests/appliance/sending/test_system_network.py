"""Wi-Fi and Ethernet, against real servers on the loopback address."""

import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from faster_device.hardware.system_network import first_address, wifi_level_dbm
from faster_device.records.reading import Outcome, State, Verdict


@pytest.fixture
def certificate(tmp_path):
    """A key and a self-signed certificate for 127.0.0.1, in one file."""
    if not shutil.which("openssl"):
        pytest.skip("no openssl")
    path = tmp_path / "server.pem"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", path, "-out", path]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    return path


@pytest.fixture
def serve(stack):
    def serve(answer, certificate=None):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, body = answer(self.path)
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(body)

        server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        stack.callback(server.shutdown)
        return f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"

    return serve


def test_https_to_a_trusted_server_leaves_the_modem_alone(
    boot, ingest, serve, certificate, monkeypatch
):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    box = boot(network="system", dashboard=ingest.settings | {"url": serve(ingest, certificate)})
    reading = box.measure()
    box.run()
    assert (list(ingest.stored), list(box.hat.modem.commands)) == ([reading], [])
    assert box.sender.status().network == "Wi-Fi/Ethernet"


@pytest.mark.parametrize("is_trusted", [False, True], ids=["unknown issuer", "another name"])
def test_a_bad_certificate_gets_nothing(boot, ingest, serve, certificate, monkeypatch, is_trusted):
    url = serve(ingest, certificate)
    if is_trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        url = url.replace("127.0.0.1", "localhost")
    box = boot(network="system", dashboard=ingest.settings | {"url": url})
    reading = box.measure()
    box.run(10)
    assert (box.delivery(reading), ingest.stored) == (("waiting", "Bad certificate"), {})


def test_a_redirect_is_not_followed(boot, ingest, serve):
    paths = []
    url = serve(lambda path: paths.append(path) or (302, b""))
    box = boot(network="system", dashboard=ingest.settings | {"url": url})
    reading = box.measure()
    box.run(until=lambda: paths)
    assert (box.delivery(reading), len(paths)) == (("waiting", "Redirected"), 1)


def test_a_server_that_hangs_up_is_named_without_the_key(boot, serve, caplog):
    box = boot(network="system", thingspeak={"write_key": "SECRET", "url": serve(lambda _: 1 / 0)})
    reading = box.measure()
    box.run(10)
    assert box.delivery(reading) == ("waiting", "Network error")
    assert "cannot be reached" in caplog.text
    assert "SECRET" not in caplog.text


def test_an_sms_still_goes_by_modem_and_a_dead_modem_reaches_the_heartbeat(boot, ingest, serve):
    dashboard = ingest.settings | {"url": serve(ingest)}
    box = boot(network="system", dashboard=dashboard, sms={"numbers": ["+15555550100"]})
    box.hat.is_plugged_in = False
    reading = box.measure(Verdict(Outcome.OK, State.SERVICE_NOW))
    box.run(200)
    assert (list(ingest.stored), ingest.heartbeats[-1].faults) == ([reading], {"modem"})
    box.hat.is_plugged_in = True
    box.run()
    assert len(box.world.texts) == 1


def test_the_kernels_tables_give_the_address_and_the_signal():
    routes = (
        "Main:\n  +-- 0.0.0.0/0 3 0 5\n     |-- 0.0.0.0\n        /0 universe UNICAST\n"
        "        |-- 127.0.0.1\n           /32 host LOCAL\n"
        "        |-- 192.0.2.0\n           /24 link UNICAST\n"
        "        |-- 192.0.2.17\n           /32 host LOCAL\n"
    )
    wireless = (
        " face | tus | link level noise |  nwid  crypt   frag  retry   misc | beacon | 22\n"
        " wlan0: 0000   52.  -58.  -256        0      0      0      3      0        0\n"
    )
    assert (first_address(routes), wifi_level_dbm(wireless)) == ("192.0.2.17", -58)
    assert (first_address(""), wifi_level_dbm("")) == (None, None)
