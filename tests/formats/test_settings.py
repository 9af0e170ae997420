import re

import pytest

from faster_device.appliance.destinations import destinations_in
from faster_device.errors import SettingsError
from faster_device.formats.settings import Settings, load_settings

MODEM = '[modem]\napn = "internet"\n'
TEMPLATE = MODEM + '[[url_template]]\nname = "a"\n'


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "faster.toml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "faster.toml")

    return load


def test_the_shipped_file_holds_the_defaults_and_sends_nowhere(root):
    settings = load_settings(root / "config" / "faster.toml")
    assert settings.model_copy(update={"data_dir": Settings().data_dir}) == Settings()
    assert destinations_in(settings) == []


def test_the_shipped_file_shows_every_key_with_its_true_default(root, load):
    text = (root / "config" / "faster.toml").read_text()
    settings = load(re.sub(r"(?m)^# (?=\w+ = |\[)", "", text))
    sections = [getattr(settings, name) for name in ("microphone", "buttons", "display", "modem")]
    for record in [
        settings,
        *sections,
        settings.dashboard,
        settings.thingspeak,
        *settings.url_template,
    ]:
        assert record.model_fields_set == set(type(record).model_fields)
    examples = {"apn", "power_pin", "address"}
    for record in sections:
        assert record.model_dump(exclude=examples) == type(record)().model_dump(exclude=examples)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_notepad_may_save_it(load, encoding):
    assert load('# Broyeur n°2\r\nmachine = "mill-2"\r\n', encoding).machine == "mill-2"


def test_pasted_no_break_spaces_are_spaces(load):
    assert load('[microphone]\nname\xa0= "USB\xa0Mic"').microphone.name == "USB Mic"


def test_paths_count_from_the_file(load, tmp_path):
    assert load('data_dir = "d"').model_path == tmp_path / "d" / "models" / "machine-1.json"
    assert load('model = "m.json"').model_path == tmp_path / "m.json"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('machin = "a"', r"unknown key machin \(did you mean machine\?\)"),
        ("[modem]\nbuad = 9600", "did you mean modem.baud"),
        ('[modem]\ndevice = "a"', "did you mean device, above the first"),
        ('machine = "Mill A"', "machine should be up to 32 lower-case"),
        ("machine = mill", "not valid TOML.*line 1"),
        ("[display]\naddress = 27", "written like 0x27"),
        ('device = "a"\ndevice = "b"', "line 2.*each key and .section. once"),
        (MODEM + '[url_template]\nname = "a"\nurl = "http://a:99999/{id}"', "port from 1 to 65535"),
        ("[buttons]\nok_pin = 17", "should differ"),
        ("[microphone]\nduration_s = true", "microphone.duration_s should be a valid integer"),
        ("[modem]\napn = 'a\";+CFUN=0;\"'", "modem.apn should be plain ASCII"),
        ('[modem]\nuser = "a\\rAT+CPOWD=1"', "modem.user should be plain ASCII"),
        ('[thingspeak]\nwrite_key = "K"', "modem.apn is missing"),
        (MODEM + '[dashboard]\nurl = "http://a"', "dashboard.key is missing"),
        (TEMPLATE + 'url = "https://a/{state}"', "no usable HTTPS"),
        (TEMPLATE + 'url = "http://a/{stat}"', "url_template.1.url has {stat}"),
        (TEMPLATE + 'url = "http://a/{state"', "whole placeholders"),
        (TEMPLATE + 'url = "http://a/{state}"\nsuccess_body = "("', "regular expression"),
    ],
)
def test_a_wrong_file_names_the_key_on_one_line(load, text, cause):
    with pytest.raises(SettingsError, match=cause) as caught:
        load(text)
    assert "\n" not in str(caught.value)


def test_secrets_stay_out_of_errors_and_reprs(load):
    with pytest.raises(SettingsError) as caught:
        load(MODEM + 'password = \'hunter2"\'\n[dashboard]\nurl = "http://a"\nkey = "hunter2"')
    assert "hunter2" not in str(caught.value)
    assert "hunter2" not in repr(load(TEMPLATE + 'url = "http://a/hunter2/{state}"'))
