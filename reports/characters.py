"""Keeps text from a user's files from acting as anything but text."""

import re

# Control codes, line separators, what XML forbids, and the marks that reorder the text around them.
UNSEEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """Tabs and line feeds stay."""
    return UNSEEN.sub("\ufffd", text)


def one_line(text: str) -> str:
    """A break would let a name pass for a line of ours, such as a verdict."""
    return visible(re.sub(r"[\t\r\n]+", " ", text))
