import enum
import json
from typing import Any, Literal

import pytest
from conversations import CHATML, tokenizer_for, user

import tokmill


class Unit(enum.Enum):
    CELSIUS = "C"
    KELVIN = "K"


def weather(city: str, unit: Unit, days: int | None = None, detail: Literal["low", 2] = "low") -> dict[str, float]:
    """Gets the weather.

    In any city.

    Args:
        city (str): Its name,
            note: in any language.

        unit: The scale.
        days:
            How far ahead.
        detail: How much.

    Returns:
        Each day's
        temperature.

    Raises:
        KeyError: If there is no such city.
    """


def mix(
    drink: str, parts: list[tuple[str, float]], extra: int | str | list, other: list[int] | bool, last: Any
) -> None:
    """Mixes a drink.

    Args:
        drink: Which (choices: ["tea", " coffee"])
        parts: What goes in.
        extra: More.
        other: Still more.
        last: Anything.
    """


class Clock:
    def now(self) -> object:
        """Tells the time."""


def described(tool):
    return tokenizer_for(CHATML).chat([user("a")], tools=[tool], template="{{ tools[0] | tojson }}").text


@pytest.mark.parametrize("tool", [weather, mix, Clock().now, Clock.now])
def test_a_function_is_described_as_transformers_describes_it(tool):
    assert described(tool) == json.dumps(pytest.importorskip("transformers.utils").get_json_schema(tool))


def test_what_a_function_lacks_is_named():
    def unhinted(city):
        """Does.

        Args:
            city: A city.
        """

    def unexplained(city: str):
        """Does."""

    for tool, lack in (
        (unhinted, "city has no type hint"),
        (unexplained, "no line under Args"),
        (lambda: 1, "docstring"),
    ):
        with pytest.raises(tokmill.ChatError, match=lack):
            described(tool)
