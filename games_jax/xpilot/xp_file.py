"""The syntax of XPilot's .xp files: lines of `name: value`, and values as C reads them."""

import re
from collections import deque
from collections.abc import Collection, Mapping

_MOST_EXPANDED = 2**20  # characters; a macro may expand itself
_MOST_DIGITS = 18
_BOM = b"\xef\xbb\xbf"
_SWITCHES = {"yes": True, "on": True, "true": True, "no": False, "off": False, "false": False}
_VALUE = re.compile(r"(\\override\s*:)?\s*(\\multiline\s*:)?\s*(.*)", re.IGNORECASE)
_INTEGER = re.compile(r"[+-]?(?:(?P<hex>0x[0-9a-f]+)|(?P<octal>0[0-7]*)|[0-9]+)", re.IGNORECASE)
_REAL = re.compile(
    r"[+-]?(?:(?P<hex>0x[0-9a-f]+)|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?)", re.IGNORECASE
)


def read_entries(data: bytes, known: Collection[str], aliases: Mapping[str, str]) -> dict[str, str]:
    """Return the text of each option that a file sets, by its main name in lower case.

    Args:
        data: The file.
        known: The options that matter. A line that sets one with no colon is an error.
        aliases: The main name of each option that has a second one.
    """
    _require_xp_format(data)
    lines = deque(line.decode("latin-1") for line in data.removeprefix(_BOM).splitlines())
    entries: dict[str, str] = {}
    overridden, macros, expanded = set[str](), set[str](), 0
    while lines:
        line = lines.popleft().partition("#")[0].strip()
        name, colon, value = line.partition(":")
        name = "".join(name.split())
        if not (colon and name.isalnum()):
            _refuse_if_known(line, {*known, *aliases})
        if not colon:
            continue
        if name == "define":
            name, value = [*value.split(maxsplit=1), "", ""][:2]
            macros.add(name.lower())
        text, overrides = _take_value(name, value, lines)
        key = aliases.get(name.lower(), name.lower())
        if name == "expand" and text.lower() in entries:
            body = entries[text.lower()]
            expanded += len(body)
            if expanded > _MOST_EXPANDED:
                raise ValueError(f"expand: {text[:40]} is too long, or expands itself")
            lines.extendleft(reversed(body.split("\n")))
        elif key and text and key not in overridden:
            entries[key] = text
            if overrides:
                overridden.add(key)
    return {key: text for key, text in entries.items() if key in known or key not in macros}


def _require_xp_format(data: bytes) -> None:
    if data.startswith(b"\x1f\x8b"):
        raise ValueError("it is compressed. Unpack it with gunzip")
    if b"\0" in data:
        raise ValueError("it is not 8-bit text. If it is UTF-16, save it as UTF-8")
    if re.match(rb"\s*<(\?xml|!|XPilotMap)", data.removeprefix(_BOM), re.IGNORECASE):
        raise ValueError(
            "it is XML, like XPilot NG's .xp2 maps, whose polygons are not simulated. "
            "Give a classic .xp map, made of blocks"
        )


def _refuse_if_known(line: str, known: Collection[str]) -> None:
    first_word = re.split(r"[\s=]", line)[0]
    if first_word.lower() in known:
        raise ValueError(f"{first_word}: write an option as `name: value`, not {line[:40]!r}")


def _take_value(name: str, value: str, lines: deque[str]) -> tuple[str, bool]:
    """Return a value, with any further lines that it takes, and whether it is an override."""
    override, multiline, text = _VALUE.findall(value.strip())[0]
    if not (multiline and text):
        return text, bool(override)
    body: list[str] = []
    while lines:
        line = lines.popleft()
        if line.strip() == text:
            return "\n".join(body), bool(override)
        body.append(line)
    raise ValueError(f"it is cut off: {name} has no closing line {text!r}")


def as_switch(text: str) -> bool:
    """Read yes or no, on or off, or true or false."""
    if text.lower() not in _SWITCHES:
        raise ValueError(f"expected yes or no, not {text[:40]!r}")
    return _SWITCHES[text.lower()]


def as_integer(text: str) -> int:
    """Read a whole number as `strtol` does: `60.5` is 60, `0x10` is 16 and `010` is 8."""
    number = _leading(_INTEGER, text)
    if len(number[0]) > _MOST_DIGITS:
        raise ValueError(f"{text[:40]!r} is too large")
    return int(number[0], 16 if number["hex"] else 8 if number["octal"] else 10)


def as_real(text: str) -> float:
    """Read a number as `strtod` does: `21.0f` is 21."""
    number = _leading(_REAL, text)
    return float(as_integer(text) if number["hex"] else number[0])


def as_point(text: str) -> tuple[int, int]:
    """Read two whole numbers, as in `12,30`."""
    parts = text.split("," if "," in text else None)
    if len(parts) != 2:
        raise ValueError(f"expected x,y, not {text[:40]!r}")
    return as_integer(parts[0]), as_integer(parts[1])


def _leading(pattern: re.Pattern[str], text: str) -> re.Match[str]:
    """Match the number with which a text begins. As in C, what follows it is dropped."""
    text = text.strip()
    number = pattern.match(text)
    if not number:
        raise ValueError(f"expected a number, not {text[:40]!r}")
    # XPilot would read a gravity of -0,14 as none at all, which no author means.
    if re.match(r",[0-9]", text[number.end() :]):
        raise ValueError(f"write a number with a decimal point and no comma, not {text[:40]!r}")
    return number
