"""Users' text, made safe to show."""

import re

# Control characters, those that reorder a line, and the stand-ins for a file name's undecodable bytes.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey or a page could not hold."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def shortened(text: str, most: int) -> str:
    """Cut the middle out of a long name, since names tend to differ at their ends."""
    return text if len(text) <= most else f"{text[: most // 2]}\N{HORIZONTAL ELLIPSIS}{text[-((most - 1) // 2) :]}"
