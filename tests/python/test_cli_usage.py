"""Help, wrong usage and the manual. None of this reaches a data folder."""

import re
import shlex

import pytest
from conftest import ROOT


@pytest.fixture
def commands(tickwood):
    listing = tickwood("--help").split("Options, before")[0]
    names = re.findall(r"^  ([a-z-]+(?: [a-z]+)?)  ", listing, re.MULTILINE)
    assert {"status", "world fork", "sql-views", "verify"} < set(names)
    return {name: tickwood(*name.split(), "--help") for name in names}


def options_in(text):
    return set(re.findall(r"^  (--[a-z-]+)", text, re.MULTILINE))


@pytest.mark.optimised
def test_the_manual_has_exactly_the_commands_and_their_options(tickwood, commands):
    introduction, *sections = (ROOT / "docs/command-line.md").read_text().split("\n### ")
    documented = {
        re.match(r"`([a-z-]+(?: [a-z]+)?)", section)[1]: section.split("\n## ")[0]
        for section in sections
    }
    assert documented.keys() == commands.keys()
    common = options_in(tickwood("--help"))
    assert common <= set(re.findall(r"--[a-z][a-z-]*", introduction))
    for name, text in commands.items():
        named = set(re.findall(r"--[a-z][a-z-]*", documented[name]))
        assert named - common == options_in(text), name


@pytest.mark.optimised
def test_every_example_in_the_help_parses(tickwood, commands):
    for name, text in commands.items():
        examples = re.findall(r"^  tickwood ((?:'[^']*'|[^|>\n])*)", text, re.MULTILINE)
        assert examples, name
        for example in examples:
            assert tickwood(*shlex.split(example), "--help") == text


def test_help_has_many_spellings(tickwood):
    assert tickwood("help", "world", "fork") == tickwood("world", "fork", "-h")
    assert "world fork" in tickwood("world", "--help")
    assert "world fork" in tickwood.fails("world", status=2)
    assert "Exit status" in tickwood.fails(status=2)
    assert re.fullmatch(r"tickwood \d+\.\d+\.\d+\n", tickwood("--version"))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("qeury w", "there is no command 'qeury'; did you mean 'query'?"),
        ("wrold list", "did you mean 'world'?"),
        ("world craete w", "did you mean 'world create'?"),
        ("fork w", "did you mean 'world fork'?"),
        ("run w --step 3", "run has no option --step; did you mean --steps?"),
        ("--steps 3 run w", "a command's own options come after it"),
        ("run w", "run needs --steps"),
        ("run --steps 3", "run needs W"),
        ("run '' --steps 3", "W is empty"),
        ("run w --steps", "--steps needs a value"),
        ("world fork w --name --tick 3", "--name needs a value"),
        ("run w --steps 3 --steps 4", "--steps is given twice"),
        ("run w --steps 1e3", "not '1e3'"),
        ("run w --steps -1", "not '-1'"),
        ("run w --steps 18446744073709551616", "takes a whole number"),
        ("run w --steps 1 --profile=yes", "--profile takes no value"),
        ("query w --tick -2", "a tick from 0 on, or start"),
        ("query w --format xml", "table|csv|jsonl, not 'xml'"),
        ("query w --where a == 1", "does not expect '=='"),
        ("world create w --set dt", "KEY=VALUE, not 'dt'"),
        ("rollout w --steps 1 --seeds 5..1", "such as 1..200"),
        ("rollout w --steps 1 --seeds 0..18446744073709551615", "at most a million"),
        ("rollout w --steps 1 --seeds 1 --out a.xls", "a.xls does not end in .csv"),
        ("export w a.xls", "a.xls does not end in .parquet"),
        ("token create t --role viewer --expires soon", "such as 90s"),
        ("trajectory label w t --technique a --value b --score nan", "takes a number"),
        ("serve --port 65536", "a port from 0 to 65535"),
        ("serve --max-memory 99999999999T", "a size such as"),
        ("\033[2J", "there is no command '\\u001b[2J'"),
    ],
)
def test_wrong_usage_is_named(tickwood, line, words):
    result = tickwood.run(*shlex.split(line), status=2)
    assert words in result.stderr
    assert result.stdout == ""
    assert not list(tickwood.folder.iterdir())
