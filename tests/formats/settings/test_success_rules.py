import pytest

from faster_device.errors import SettingsError
from faster_device.formats.settings.schema import make_settings
from faster_device.formats.settings.success_rules import check_success_rules, weak_templates


def with_rule(network="modem", **rule):
    template = {"name": "portal", "url": "http://a.example/{state}", **rule}
    return make_settings({"network": network, "modem": {"apn": "a"}, "url_template": [template]})


@pytest.mark.parametrize(
    "body",
    [
        "",
        "OK",
        "ok",
        "(?i)success",
        r"\bOK\b",
        ".",
        ".*",
        "^",
        r"\d+",
        "1",
        "true",
        "^<",
        "html",
        "stored",
        r"\d+$",
        "(?m)^$",
        "^.{0,40}$",
        "^OK|OK",
    ],
)
def test_a_rule_that_a_web_page_meets_by_accident_is_refused_over_a_modem(body):
    with pytest.raises(SettingsError, match=r"url_template portal.*\^OK\$"):
        check_success_rules(with_rule(success_body=body))
    assert weak_templates(with_rule("system", success_body=body)) == []


@pytest.mark.parametrize(
    "body", ["^OK", "^OK$", r"^\d+$", '"ok": ?true', "^$", "Reading stored", "(?i)^stored"]
)
def test_a_rule_that_only_the_server_meets_is_taken(body):
    assert weak_templates(with_rule(success_body=body)) == []


@pytest.mark.parametrize(
    ("rule", "is_weak"),
    [
        ({}, True),
        ({"success_status": 302}, True),
        ({"success_status": 302, "success_body": "^$"}, True),
        ({"success_status": 201}, False),
        ({"success_status": 204}, False),
    ],
)
def test_a_status_is_enough_only_if_no_operator_sends_it(rule, is_weak):
    assert bool(weak_templates(with_rule(**rule))) == is_weak
