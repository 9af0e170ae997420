from faster_device.formats.settings.keys_and_pins import secret_texts
from faster_device.formats.settings.schema import Settings, make_settings


def test_each_secret_is_given_as_it_would_stand_in_a_file():
    key, url = "ab" * 32, "http://plant.example/add?key=7&state={state}"
    settings = make_settings(
        {
            "dashboard": {"url": "http://plant.example", "key": key},
            "modem": {"apn": "internet", "password": "hunter", "sim_pin": "1234"},
            "thingspeak": [{"write_key": "WRITEKEY"}],
            "url_template": [{"name": "own", "url": url}],
        }
    )
    assert secret_texts(settings) == [key, "hunter", "1234", "WRITEKEY", url]
    assert secret_texts(Settings()) == []
