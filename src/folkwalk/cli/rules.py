"""Rules as they are typed: brand=acme, price<=20, category=sale:2, or JSON."""

import json
import re
from contextlib import suppress
from typing import Any

from folkwalk.cli.messages import UsageError
from folkwalk.errors import shown
from folkwalk.options import Form

_RULE = re.compile(r"(?P<name>[^<>=!]+?)\s*(?P<sign>[<>]?=)\s*(?P<value>.+)", re.DOTALL)
_EXAMPLES = {
    "conditions": "brand=acme, price<=20 or price>=5",
    "limits": "brand=2",
    "factors": "category=sale:2",
}


def parsed_rules(flag: str, form: Form, texts: list[str]) -> dict[str, Any]:
    """Values that are given for one name are choices, and two ends make one range."""
    rules: dict[str, Any] = {}
    for text in texts:
        if not (new := _parsed(form, text.strip())):
            raise UsageError(f"{flag} is {shown(text)}; write it as {_EXAMPLES[form]}, or as JSON.")
        for name, rule in new.items():
            if name not in rules:
                rules[name] = rule
            elif isinstance(rule, list) and isinstance(rules[name], list):
                rules[name] += rule
            elif isinstance(rule, dict) and isinstance(rules[name], dict):
                if rules[name].keys() & rule.keys():
                    raise UsageError(f"{flag} has two rules for {shown(name)}; give one.")
                rules[name] |= rule
                if form == "conditions" and _crosses(rules[name]):
                    raise UsageError(
                        f"{flag} makes one range of the two ends for {shown(name)}, and nothing is "
                        "in it. To keep what lies between them, use --where with >= the lower one."
                    )
            else:
                raise UsageError(f"{flag} has two rules for {shown(name)}; give one.")
    return rules


def _parsed(form: Form, text: str) -> dict[str, Any] | None:
    if text.startswith("{"):
        return whole if isinstance(whole := _typed(text), dict) else None
    if not (rule := _RULE.fullmatch(text)):
        return None
    name, sign, value = rule.groups()
    if sign != "=":
        return {name: {"max" if sign == "<=" else "min": value}} if form == "conditions" else None
    if form == "factors":
        choice, _, factor = value.rpartition(":")
        return {name: {choice: _typed(factor)}} if choice else None
    typed = _typed(value)
    return {name: typed if form == "limits" or isinstance(typed, list | dict) else [typed]}


def _crosses(ends: dict[str, Any]) -> bool:
    with suppress(KeyError, TypeError):
        return bool(_typed(str(ends["min"])) > _typed(str(ends["max"])))
    return False


def _typed(text: str) -> Any:
    """20 and true are a number and a flag; 007 and nan stay text."""
    with suppress(ValueError, RecursionError):
        return value if (value := json.loads(text, parse_constant=str)) is not None else text
    return text
