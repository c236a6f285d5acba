"""What the tables of docs/idioms.md show in their C and C++ columns compiles."""

import re
import subprocess

import pytest
from conftest import PATIENCE, ROOT

# The names that the cells use, as the parameters of a function.
NAMES = "tw_entity e, tw_entity parent, tw_entity prefab, tw_entity box, Pos p, Hit hit"

C = {
    "start": """#include <tickwood/tickwood.h>
        TW_TAG(In);
        TW_WORLD_PROCESSOR(move) { return TW_OK; }""",
    "declare": "CODE;",
    "term": "TW_PROCESSOR(NAME, CODE) {}",
    "to": f"""void NAME(tw_world *w, {NAMES}, tw_world *snapshot, tw_world *copy, tw_query q,
        tw_order order, tw_value value, tw_observer observer, tw_local_type mesh_type, int mesh,
        tw_bytes bytes, tw_chunk *chunk, tw_entity *out, size_t max, size_t n, size_t i)
        {{ CODE; }}""",
}
CPP = {
    "start": """#include <tickwood/tickwood.hpp>
        struct Pos { float x, y; }; struct Hit { Pos at; }; enum class Team { red, blue };
        struct Hot { int n; }; struct Big { int n; }; struct Frozen {}; struct Mesh {};
        struct In {}; TW_REFLECT(In);
        const auto f = [](Pos &) {};
        bool less(const Pos &, const Pos &);
        const auto hear = [](tw::world &, tw::entity) {};""",
    "declare": "CODE;",
    "term": "void NAME(tw::world &w) { w.each([](CODE) {}); }",
    "to": f"void NAME(tw::world &w, {NAMES}, tw::later later, tw::bytes bytes) {{ CODE; }}",
}


def spellings(column):
    """Each piece of code in that column, with its line and its table's first heading."""
    headings = None
    lines = (ROOT / "docs/idioms.md").read_text(encoding="utf-8").splitlines()
    for number, line in enumerate(lines, 1):
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if not cells or not headings:
            headings = cells
        elif column in headings:
            for code in re.findall(r"`(.+?)`", cells[headings.index(column)]):
                yield number, headings[0], code


@pytest.mark.parametrize(
    ("column", "frames", "compiler"),
    [("C", C, "cc -xc -std=c11"), ("C++", CPP, "c++ -xc++ -std=c++17")],
    ids=["c", "cpp"],
)
def test_the_idioms_compile(column, frames, compiler):
    pieces = [
        f'#line {line} "idioms.md"\n'
        + frames[kind].replace("NAME", f"line_{line}").replace("CODE", code)
        for line, kind, code in spellings(column)
    ]
    assert len(pieces) > 40
    done = subprocess.run(
        [*compiler.split(), "-pedantic-errors", "-fsyntax-only", f"-I{ROOT}/include", "-"],
        input="\n".join([frames["start"], *pieces, ""]),
        capture_output=True,
        encoding="utf-8",
        timeout=5 * PATIENCE,
        check=False,
    )
    assert done.returncode == 0, done.stderr
