import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gemsdx.errors import action, setting
from gemsdx_app import console
from gemsdx_app.wording import with_flags


def test_text_is_never_markup_or_a_control_character(capsys):
    console.table(["name", "n"], [["[red]a\x1b[2J\nb", 0.5], ["肺", None]])
    assert capsys.readouterr().out.splitlines()[1:] == [r"[red]a\x1b[2J b  0.500", "肺"]


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (f"Use {setting('gene_map')}.", "Use --gene-map."),
        (setting("pool", True), "--pool"),
        (setting("seed", 0), "--seed 0"),
        (action("adapt"), "`gems adapt`"),
        (action("promote"), "`gems models promote`"),
        ("The class `alert()` is `id`", "The class `alert()` is `id`"),
    ],
)
def test_remedies_are_flags_and_commands_wherever_they_are_printed(capsys, message, words):
    console.paragraph(message)
    assert capsys.readouterr().out == f"{words}\n"
    console.print_json({"notes": [message]})
    assert json.loads(capsys.readouterr().out) == {"notes": [words]}


@given(st.text(min_size=1))
def test_a_users_value_is_one_word_to_the_shell(value):
    assert shlex.split(with_flags(setting("exclude", value))) == ["--exclude", value]
