"""A URL template's success rule must tell its server's answer from a mobile operator's.

When a SIM's credit is used up, many operators answer every request with a page of their own, or
with a redirect to one. A rule that such an answer meets would count a lost reading as delivered.
"""

import re
import string

from faster_device.errors import SettingsError
from faster_device.formats.settings.schema import Settings, UrlTemplateSettings

WEAK_RULE = "Template unsafe"

_STATUSES_THAT_NO_OPERATOR_SENDS = {201, 202, 204}
_IS_ANCHORED = re.compile(r"(\(\?[aisux]+\))?(\^|\\A)")
_IS_DISTINCTIVE = re.compile(r'"\w+"|[\w ]{12}')
"""A JSON key or a long phrase turns up in no page by accident, wherever it is looked for."""
_NOTICE = (
    "Your data credit is used up. Top up to 100 MB for 1.00 at http://top-up.example/?id=1, "
    "and press OK when done. Okay, yes? Good: success! Your request was received, accepted, "
    "saved and sent successfully. Thanks, and thank you. "
    'Status: 200 OK. Result: complete, updated, true. Error code: 0, none. "Message" (text).'
)
_ANY_CHARACTER = string.digits + string.ascii_letters + string.punctuation
_LAYOUTS = (
    "{}",
    "<html><body>{}</body></html>",
    '<!DOCTYPE html>\n<html lang="en">\n<head><title>Notice</title></head>\n<p>{}</p>\n</html>',
    '<?xml version="1.0"?>\n<wml><card><p>{}</p></card></wml>',
)
_OPERATORS_PAGES = [
    change_case(layout.format(text))
    for layout in _LAYOUTS
    for text in ("No credit", _NOTICE, f"{_NOTICE} {_ANY_CHARACTER}")
    for change_case in (str, str.lower, str.upper, str.title)
]


def weak_templates(settings: Settings) -> list[UrlTemplateSettings]:
    """Only a modem has an operator in the way."""
    if settings.network != "modem":
        return []
    return [template for template in settings.url_template if _is_weak(template)]


def check_success_rules(settings: Settings, name: str = "The settings") -> None:
    if weak := weak_templates(settings):
        raise SettingsError(
            f"{name}: a mobile operator's own page, such as one that says that the credit is used "
            f"up, could meet the success rule of the url_template {weak[0].name}",
            "Set success_body to what only your server answers, from its start, such as '^OK$'; "
            "or set success_status to 201, 202 or 204 if it answers so.",
            brief=WEAK_RULE,
        )


def _is_weak(template: UrlTemplateSettings) -> bool:
    if template.success_status in _STATUSES_THAT_NO_OPERATOR_SENDS:
        return False
    if (rule := template.success_body) is None:
        return True
    if not (_IS_ANCHORED.match(rule.pattern) or _IS_DISTINCTIVE.search(rule.pattern)):
        return True
    is_redirect = template.success_status >= 300
    pages = [*_OPERATORS_PAGES, ""] if is_redirect else _OPERATORS_PAGES
    return any(map(rule.search, pages))
