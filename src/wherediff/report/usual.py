"""Usual differences and design effects in plain words, the same on the page and in the terminal."""

from wherediff.report.regions import NO_RULE, Region
from wherediff.report.wording import percent, ratio
from wherediff.results.located import Located


def title(result: Located) -> str:
    return "Differences that cannot be judged" if result.too_few else "Usual differences, which do not count"


def line(place: Region, noun: str) -> str:
    """Describe a place by what its rule selects, which a reader can check, or else by its shares."""
    shares = " and ".join(f"{percent(place.shares[side])} of {place.names[side]}" for side in "xy")
    where = place.rule or "; ".join([NO_RULE, *place.makeup])
    return "; ".join(filter(None, [f"{where}: {place.rule_numbers or shares}", as_one(place.row.design_effect, noun)]))


def design_effect(value: float) -> str:
    """Format a design effect, unless it would read as 1 or less, or was not measured."""
    return ratio(value).removesuffix(".0") if value >= 1.05 else ""


def as_one(value: float, noun: str) -> str:
    return f"about {count} {noun}s count as one" if (count := design_effect(value)) else ""


def meaning(result: Located) -> str:
    """Say what a design effect is."""
    noun = result.settings.get("noun", "row")
    return (
        f"{noun.capitalize()}s that belong together say much the same, so it takes several to tell as much as one "
        f"independent {noun} would. That number is the design effect."
    )
