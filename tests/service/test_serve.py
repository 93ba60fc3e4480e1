"""Settings, refusals to start, the log, and the manual's lists of settings and errors."""

import asyncio
import json
import logging
import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from pydantic import ValidationError

from nearbit.api.capacity import Capacity
from nearbit.api.guard import Guard
from nearbit.api.tally import Tally
from nearbit.config import Config
from nearbit.errors import NearbitError, StoreUnavailable
from nearbit.logs import LineFormatter
from tests.support.scraping import Scrape
from tests.support.servers import RedisServer, Service, failure, wait_until

DOCS = Path(__file__).parents[2] / "docs"
PRIVATE = "confidential"


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.startswith("NEARBIT_")]:
        monkeypatch.delenv(name)


def test_the_manual_lists_every_setting_with_its_default(monkeypatch):
    rows = dict(
        re.findall(r"^\| `(NEARBIT_\w+)` \| (?:`(.*?)`)?", (DOCS / "configuration.md").read_text("utf-8"), re.M)
    )
    assert sorted(rows) == sorted(f"NEARBIT_{name.upper()}" for name in Config.model_fields)
    defaults = Config()
    for name, value in rows.items():
        monkeypatch.setenv(name, value)
        assert bool(value) == (getattr(defaults, name.removeprefix("NEARBIT_").lower()) not in (None, ())), name
    assert Config().model_dump() == defaults.model_dump()


def test_the_manual_lists_every_error_code():
    manual, kinds = (DOCS / "http-api.md").read_text("utf-8"), [NearbitError]
    for kind in kinds:
        kinds += kind.__subclasses__()
    sent = [kind for kind in kinds if not kind.__module__.startswith("nearbit.client")]
    assert not [kind.code for kind in sent if f"`{kind.code}`" not in manual]


@pytest.mark.parametrize("host", ["127.0.0.1", "127.8.8.8", "::1", "localhost"])
def test_loopback_needs_no_key(host):
    assert Config(host=host).host == host


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0", "192.0.2.1", "localhost.example"])
def test_any_other_address_needs_a_key_or_the_opt_out(host):
    with pytest.raises(ValidationError, match="NEARBIT_ALLOW_UNAUTHENTICATED"):
        Config(host=host)
    assert Config(host=host, api_key="k").host == Config(host=host, allow_unauthenticated=True).host == host


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"read_key": PRIVATE}, "Set NEARBIT_API_KEY"),
        ({"read_key": PRIVATE, "api_key": PRIVATE}, "must differ"),
        ({"api_key": PRIVATE + "\n"}, "line breaks"),
        ({"cors_origins": "*"}, "any web page"),
        ({"cors_origins": "https://app.example/"}, "no path"),
        ({"allowed_hosts": "nearbit:7128"}, "port"),
    ],
)
def test_an_unsafe_or_useless_setting_is_refused(settings, advice):
    with pytest.raises(ValidationError, match=advice) as refusal:
        Config(**settings)
    assert PRIVATE not in str(refusal.value)


@pytest.mark.parametrize(
    ("options", "variables", "advice"),
    [
        (["--host", "0.0.0.0"], {"NEARBIT_API_KEY": ""}, "NEARBIT_ALLOW_UNAUTHENTICATED"),
        ([], {"NEARBIT_MAX_K": "lots"}, "NEARBIT_MAX_K"),
        ([], {}, "not-a-directory"),
    ],
)
def test_a_refusal_to_start_is_one_line(tmp_path, options, variables, advice):
    # The store cannot be opened either, so nothing would listen even if the check of the address were broken.
    (data := tmp_path / "not-a-directory").touch()
    command = [sys.executable, "-m", "nearbit", "serve", "--data", data, *options]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=60)
    [line] = result.stderr.splitlines()
    assert (result.returncode, line.startswith("nearbit cannot start: "), advice in line) == (1, True, True), line


def refusal_of(*command):
    result = subprocess.run([sys.executable, *command], capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    return result.stderr


def test_a_redis_without_appendonly_is_refused_unless_the_url_accepts_the_loss(tmp_path):
    with RedisServer(tmp_path, "--appendonly", "no", "--rename-command", "CONFIG", "") as redis:
        line = refusal_of("-m", "nearbit", "serve", "--port", "0", "--redis-url", redis.url)
        assert re.fullmatch("nearbit cannot start: .*appendonly yes.*require_appendonly=false.*\n", line)
        with Service(tmp_path, f"{redis.url}?require_appendonly=false") as service:
            assert service.collection("c").add({"a": "printer"})["added"] == 1
            assert "appendonly off" in service.http.get("/readyz").json()["durability"]


def test_windows_is_refused_with_advice(tmp_path):
    # Only the command is told of Windows, since libraries would look for modules that exist nowhere else.
    script = """
import sys, types
from nearbit.cli import app
sys.modules["nearbit.cli.serve"].sys = types.SimpleNamespace(platform="win32")
app()"""
    assert "use the container or WSL" in refusal_of("-c", script, "serve", "--port", "0", "--data", tmp_path)


@pytest.mark.parametrize("protocol", ["tcp", "udp", "sctp"])
def test_what_kubernetes_and_docker_links_set_is_no_setting(monkeypatch, protocol):
    defaults, address = Config(), f"{protocol}://127.0.0.1:80"
    variables = {"PORT": address, "PORT_80_TCP": address, "PORT_80_TCP_PORT": "80", "NAME": "/web/nearbit"}
    variables |= {"SERVICE_HOST": "127.0.0.9", "SERVICE_PORT": "80", "SERVICE_PORT_HTTP": "80", "ENV_PATH": "/bin"}
    for service in ("NEARBIT", "NEARBIT_REDIS", "NEARBIT_DATA", "NEARBIT_API"):
        for name, value in variables.items():
            monkeypatch.setenv(f"{service}_{name}", value)
    assert Config() == defaults


def test_workers_serve_and_fit_beside_a_kubernetes_service_with_no_temporary_folder(tmp_path):
    service = Service(tmp_path, tmp_path / "data", workers=2, port="tcp://127.0.0.1:80")
    # Only the default port is changed, since a test may not take the usual one.
    script = f"""
import tempfile
from nearbit.cli import app
from nearbit.config import Config
tempfile.tempdir = "/dev/null/unwritable"
Config.model_fields["port"].default = {service.port}
Config.model_rebuild(force=True)
app()"""
    service.command = [sys.executable, "-c", script, "serve", "--data", service.store]
    with service:
        collection = service.collection("c")
        collection.add({"a": "printer"})
        assert collection.fit()["model"]["version"] == 1
        wait_until(lambda: Scrape(service).total("nearbit_workers") == (2 if Path("/dev/shm").is_dir() else 1))


def test_durability_is_in_the_log_and_in_readyz(service):
    durability = service.http.get("/readyz").json()["durability"]
    assert ("Redis" if "://" in service.store else "SQLite") in durability
    assert durability in service.log.read_text()


def test_an_unexpected_error_is_logged_by_place_and_request_but_not_quoted(caplog):
    async def faulty(scope, receive, send):
        try:
            int(PRIVATE)
        except ValueError as error:
            raise KeyError(PRIVATE) from error

    async def ask():
        transport = httpx.ASGITransport(Guard(faulty, config, Capacity(config), Tally()))
        async with httpx.AsyncClient(transport=transport) as http:
            return await http.get("http://localhost/collections", headers={"X-Request-Id": "r-1"})

    config = Config(log_format="json")
    caplog.handler.setFormatter(LineFormatter(config))
    status, code, message = failure(asyncio.run(ask()))
    assert (status, code, "r-1" in message) == (500, "internal_error", True)
    line = json.loads(caplog.text.splitlines()[0])
    assert line["request_id"] == "r-1"
    assert re.search("int.PRIVATE.*ValueError.*in faulty.*KeyError", line["exception"], re.S)
    assert PRIVATE not in caplog.text + message


def formatted(message, *arguments, logger="nearbit", **fields):
    config = Config(api_key="key-123", redis_url="redis://user:p%40ss-456@localhost")
    record = logging.makeLogRecord({"name": logger, "msg": message, "args": arguments, "fields": fields})
    return LineFormatter(config).format(record)


def test_only_our_own_errors_and_the_systems_are_quoted():
    line = formatted("%s, %r, %s", StoreUnavailable("It is down."), ValueError(PRIVATE), OSError(28, "No space left"))
    assert "It is down." in line
    assert "No space left" in line
    assert PRIVATE not in line + formatted(f"Task failed\nfuture: <Task exception={PRIVATE}>", logger="asyncio")


def test_keys_and_passwords_are_struck_out():
    assert "*** *** ***" in formatted("%s", "key-123 p%40ss-456 p@ss-456")


def test_text_cannot_forge_a_line_or_drive_a_terminal():
    hostile = "a\nERROR \x1b[2J\u2028 status=200"
    line = formatted("About %s", hostile, collection=hostile)
    assert line.isprintable()
    assert f"collection={json.dumps(hostile)}" in line
