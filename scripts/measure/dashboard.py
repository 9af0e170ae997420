"""Times the dashboard's pages and its ingest. The sides of each comparison take turns."""

import http.client
import multiprocessing
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from statistics import median

from flask import Flask, request
from sqlalchemy import insert

from faster_device.formats.wire import protocol
from faster_device.records.machine_list import Machine, Route
from faster_device.records.reading import Outcome, Reading, State, Verdict, new_id
from faster_device.records.types import ServiceEntry, Work
from faster_device.server.app import create_app
from faster_device.server.links import boxes
from faster_device.server.parts import Server
from faster_device.server.store import service_log, tables
from faster_device.server.store.audit import Actor
from faster_device.server.store.changes import mark_changed
from faster_device.server.store.database import open_database, utc_now
from faster_device.server.store.rows import reading_row
from faster_device.web.serving import LOOPBACK, listen

MACHINES = 1000
READINGS = 1_000_000
HISTORY = timedelta(days=170)
"""All of it is on a machine's chart, so that ten times the readings is ten times the work."""
LIFE = timedelta(days=60)
CLIENTS = 4
TURNS = 10
REQUESTS_A_TURN = 1000


def a_reading(machine, when, age):
    id_, wear = new_id(), round(1 + 2.4 * (age / LIFE), 2)
    levels_db = (-44, -38, -31, -34, -38, -36, -35, -52)
    verdict = Verdict(Outcome.OK, State(round(wear)), None, wear, 0.9, 0.5, None, 0, 0, levels_db)
    return Reading(id_, id_, "box", machine, 1, when, "0123456789ab", verdict)


def fill(folder, count):
    """Rows go in as ingest writes them, in order of time, but with one commit. Gives the key."""
    now, names = utc_now(), [f"machine-{number}" for number in range(MACHINES)]
    start, by, each = now - HISTORY, Actor("timer", now), count // MACHINES
    machines = [Machine(id=name, site=f"Site {name[-1]}", interval_h=72) for name in names]
    routes = [Route(name=f"Route {n}", machines=names[n::20]) for n in range(20)]
    with open_database(folder) as database:
        dashboard = Server(database, folder)
        dashboard.plant.edit(lambda plant: plant.changed(machines=machines, routes=routes), by)
        with database.writing() as connection:
            for step in range(1, each + 1):
                elapsed = HISTORY * step / each
                sent = (a_reading(name, start + elapsed, elapsed % LIFE) for name in names)
                connection.execute(insert(tables.readings), [reading_row(r, now) for r in sent])
            for name in names:
                for cycle in range(HISTORY // LIFE + 1):
                    entry = ServiceEntry(new_id(), name, start + cycle * LIFE, Work.PARTS_REPLACED)
                    service_log.add(connection, entry, by)
            mark_changed(connection, names)
            key = boxes.issue_key(connection, "box", by)
        dashboard.watch.catch_up()
    return key


def page_times_s(folders, paths, repeats=30):
    """For each path, the median time to serve it from each folder."""
    with ExitStack() as stack:
        clients = []
        for folder in folders:
            dashboard = Server(stack.enter_context(open_database(folder)), folder)
            dashboard.accounts.set_password("timer", new_id(), Actor("timer", utc_now()))
            clients.append(create_app(dashboard).test_client())
            with clients[-1].session_transaction() as session:
                session["pass"] = dashboard.accounts.start_session("timer")
        times = {path: [[] for _ in clients] for path in paths}
        for turn in range(repeats):
            for path in paths:
                for client, taken in zip(clients, times[path], strict=True):
                    started = time.perf_counter()
                    status = client.get(path.format(turn * 31)).status_code
                    taken.append(time.perf_counter() - started)
                    assert status == 200, path
    return {path: [median(taken) for taken in each] for path, each in times.items()}


def serve_ours(folder, ports):
    dashboard = Server(open_database(folder), folder)
    server = listen(create_app(dashboard), LOOPBACK, 0)
    with dashboard.running():
        ports.put(server.effective_port)
        server.run()


def serve_bare(folder, ports):
    """One row a request, by sqlite3 itself, on the same server with the same durability."""
    app, turn = Flask(__name__), threading.Lock()
    app.config["MAX_CONTENT_LENGTH"] = 1
    database = sqlite3.connect(folder / "bare.sqlite3", check_same_thread=False)
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE rows (query TEXT)"
    )

    @app.get(protocol.PATH)
    def store():
        with turn, database:
            database.execute("INSERT INTO rows VALUES (?)", [request.query_string])
        return "stored"

    server = listen(app, LOOPBACK, 0)
    ports.put(server.effective_port)
    server.run()


@contextmanager
def served(target, folder):
    context = multiprocessing.get_context("spawn")
    ports = context.Queue()
    process = context.Process(target=target, args=(folder, ports))
    process.start()
    try:
        yield ports.get(timeout=120)
    finally:
        process.kill()
        process.join()


def flood_s(port, queries):
    def send(share):
        with closing(http.client.HTTPConnection(LOOPBACK, port)) as line:
            for query in share:
                line.request("GET", f"{protocol.PATH}?{query}")
                assert b"stored" in line.getresponse().read()

    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(send, [queries[client::CLIENTS] for client in range(CLIENTS)]))
    return time.perf_counter() - started


def ingest_rates(folder, key):
    """Readings a second over HTTP, ours with its watch running, and then the bare route's."""
    totals_s = [0, 0]
    with served(serve_ours, folder) as ours, served(serve_bare, folder) as bare:
        for _ in range(TURNS):
            sent = (
                a_reading(f"machine-{n % MACHINES}", utc_now(), HISTORY % LIFE)
                for n in range(REQUESTS_A_TURN)
            )
            queries = [protocol.write_message(r, "box", key, protocol.new_nonce()) for r in sent]
            for side, port in enumerate((ours, bare)):
                totals_s[side] += flood_s(port, queries)
    return [TURNS * REQUESTS_A_TURN / total_s for total_s in totals_s]


def time_dashboard(folder, row):
    """Calls `row` with each job, our figure, the baseline's and their ratio."""
    large, small = folder / "large-dashboard", folder / "small-dashboard"
    key = fill(large, READINGS)
    fill(small, READINGS // 10)
    names = {"/": "Fleet page", "/machines/machine-{}": "Machine page"}
    for path, (large_s, small_s) in page_times_s([large, small], names).items():
        job = f"{names[path]}, {MACHINES:,} machines, {READINGS:,} readings"
        tenth = f"{small_s * 1000:.0f} ms with a tenth of the readings"
        row(job, f"{large_s * 1000:.0f} ms", tenth, f"{large_s / small_s:.2f}")
    ours, bare = ingest_rates(large, key)
    job = f"Ingest into the same, {CLIENTS} clients"
    row(job, f"{ours:.0f}/s", f"{bare:.0f}/s for a bare Flask route", f"{ours / bare:.2f}")
