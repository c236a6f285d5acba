"""Every example in the manual runs, and prints what its page shows.

A page is followed in an empty folder, a language at a time. The word after a fence names it:

    sh, python  the page's blocks make one script
    c           they are included by the program tests/manual/PAGE.c, and named after their headings
    cpp         the page's blocks make one program: definitions first, and the rest in main
    sql         each runs in DuckDB, on the views of what the shell blocks stored
    json, yaml  each is a model file
    rule        each is a processor, added to the model tests/manual/PAGE.json
    text        after a block of sh or python, all that it prints; elsewhere an illustration

A comment `# -> words` in sh or python shows a part of what is printed. A second word `untested` on
a fence leaves its block out.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import pytest
from conftest import OPTIMISED_BUILD, PATIENCE, ROOT

pytestmark = pytest.mark.optimised

FRAMES = ROOT / "tests/manual"
# Their commands install the product or time it.
NOT_FOLLOWED = {"install", "limits", "performance", "comparison", "compatibility"}
PAGES = sorted({path.stem for path in ROOT.glob("docs/*.md")} - NOT_FOLLOWED)
# The reader of these has started a server.
SERVED = {"python", "rest", "viewer"}

HEADING_OR_BLOCK = re.compile(
    r"^#+ (?P<heading>[^\n]*)|^ *```(?P<fence>[^\n]*)\n(?P<code>.*?)^ *```\n"
    r"(?:\n```text\n(?P<shown>.*?)^```\n)?",
    re.MULTILINE | re.DOTALL,
)
C_DEFINITION = re.compile(
    r"(/\*.*\*/\n)?(#include|static|typedef|TW_\w*(COMPONENT|ENUM|TAG|PROCESSOR|PLUGIN))"
)
CPP_DEFINITION = re.compile(r"#include|(struct|enum|namespace|template|static) |TW_(REFLECT|COMP)")
END_OF_BLOCK = "-- end of block --"


@dataclass
class Block:
    name: str
    line: int
    language: str
    code: str
    shown: str | None


def read_blocks(page):
    """Those that are to be run. The second under the heading "The loop" is named the-loop-2."""
    text = (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
    for found in HEADING_OR_BLOCK.finditer(text):
        if found["heading"]:
            heading, count = "-".join(re.findall(r"\w+", found["heading"].lower())), 0
            continue
        language, _, mark = found["fence"].partition(" ")
        if language != "text" and mark != "untested":
            count += 1
            name = heading if count == 1 else f"{heading}-{count}"
            line = text.count("\n", 0, found.start("code")) + 1
            yield Block(name, line, language, found["code"], found["shown"])


def execute(tickwood, *command):
    done = subprocess.run(
        command,
        cwd=tickwood.folder,
        env=tickwood.env,
        capture_output=True,
        encoding="utf-8",
        timeout=5 * PATIENCE,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done.stdout


def words(text):
    return [line.split() for line in text.strip().splitlines()]


def run_script(tickwood, blocks, interpreter, mark_end):
    script = "".join(f"{block.code}{mark_end}\n" for block in blocks)
    *outputs, _ = execute(tickwood, *interpreter, "-c", script).split(END_OF_BLOCK)
    for block, printed in zip(blocks, outputs, strict=True):
        assert block.shown is None or words(printed) == words(block.shown), printed
        for part in re.findall(r"# -> (.*)", block.code):
            found = re.search(rf"(?<!\w){re.escape(part)}(?!\w)", printed)
            assert found, f"{block.name} shows {part}, but printed {printed}"
            printed = printed[found.end() :]


def run_shell(tickwood, _, blocks):
    run_script(tickwood, blocks, ["bash", "-e"], f"echo '{END_OF_BLOCK}'")


def run_python(tickwood, _, blocks):
    run_script(tickwood, blocks, [sys.executable], f"print('{END_OF_BLOCK}')")


def paragraphs_of(page, blocks):
    """Each with its block, and again after a line that tells the compiler where it is from."""
    for block in blocks:
        line = block.line
        for paragraph in re.split(r"(?<=\n\n)(?=\S)", block.code):
            yield block, paragraph, f'#line {line} "{page}.md"\n{paragraph}'
            line += paragraph.count("\n")


def run_c(tickwood, page, blocks):
    """What belongs outside a function goes to definitions.inc, and the rest to NAME.inc."""
    files = {}
    for block, paragraph, placed in paragraphs_of(page, blocks):
        name = "definitions" if C_DEFINITION.match(paragraph) else block.name
        files.setdefault(f"{name}.inc", []).append(placed)
    frame = FRAMES / f"{page}.c"
    for name, paragraphs in files.items():
        assert f'#include "{name}"' in frame.read_text(), f"{frame} leaves out {name}"
        tickwood.write(name, "".join(paragraphs))
    flags = "-std=c11 -Wall -Wextra -Wpedantic -Werror -ffp-contract=off -I. -Iinclude -Iexamples"
    layers = ("-model", "-models", "-store", "")
    libraries = [OPTIMISED_BUILD / f"libtickwood{layer}.a" for layer in layers]
    modules = ("sqlite3", "libzstd", "snappy", "zlib", "jansson", "libcurl", "yaml-0.1")
    others = execute(tickwood, "pkg-config", "--libs", *modules)
    execute(tickwood, "cc", frame, *libraries, *shlex.split(f"{flags} {others} -lm -ldl -pthread"))
    execute(tickwood, "./a.out")


def run_cpp(tickwood, page, blocks):
    definitions, statements = [], []
    for _, paragraph, placed in paragraphs_of(page, blocks):
        (definitions if CPP_DEFINITION.match(paragraph) else statements).append(placed)
    program = "".join([*definitions, "int main() {\n", *statements, "}\n"])
    flags = "-std=c++17 -Wall -Wextra -Wpedantic -Werror -ffp-contract=off -Iinclude -pthread"
    source = tickwood.write("page.cpp", program)
    execute(tickwood, "c++", source, OPTIMISED_BUILD / "libtickwood.a", *flags.split())
    execute(tickwood, "./a.out")


def run_sql(tickwood, _, blocks):
    import duckdb
    import lance

    connection = duckdb.connect()
    for path in tickwood.data.glob("*/*.lance"):
        connection.register(str(path), lance.dataset(path))
    connection.execute(tickwood("sql-views"))
    for block in blocks:
        assert connection.sql(block.code).fetchall(), f"{block.name} gives no rows"


def run_model(tickwood, name, model):
    tickwood("world", "create", name, "--model", tickwood.write(f"{name}.json", model))
    tickwood("run", name, "--steps", 10)
    assert "Replayed 10 ticks" in tickwood("replay", name)
    if metrics := tickwood.json("world", "model", name)["metrics"]:
        assert set(metrics) < set(tickwood.rows("metrics", name)[9])


def run_model_files(tickwood, _, blocks):
    for block in blocks:
        run_model(tickwood, f"{block.name}_{block.line}", block.code)


def run_rules(tickwood, page, blocks):
    model = json.loads((FRAMES / f"{page}.json").read_text())
    model["processors"] = [{"name": f"line_{block.line}", "do": block.code} for block in blocks]
    run_model(tickwood, page, json.dumps(model))


RUNNERS = {
    "sh": run_shell,
    "python": run_python,
    "c": run_c,
    "cpp": run_cpp,
    "sql": run_sql,
    "json": run_model_files,
    "yaml": run_model_files,
    "rule": run_rules,
}


def follow(tickwood, page):
    blocks = list(read_blocks(page))
    for block in blocks:
        assert block.language in RUNNERS, f"nothing runs the block at {page}.md:{block.line}"
    for language, run in RUNNERS.items():
        if chosen := [block for block in blocks if block.language == language]:
            run(tickwood, page, chosen)


@pytest.fixture
def reader(tickwood):
    """The program as a reader has it: on the path, in a checkout, with the default data folder."""
    for folder in ("examples", "include"):
        (tickwood.folder / folder).symlink_to(ROOT / folder)
    path = [tickwood.path.parent, Path(sys.executable).parent, os.environ["PATH"]]
    tickwood.data = tickwood.folder / "tickwood_data"
    del tickwood.env["TICKWOOD_DATA"]
    tickwood.env |= {
        "PATH": os.pathsep.join(map(str, path)),
        "PYTHONPATH": str(OPTIMISED_BUILD / "python"),
        "PYTHONUTF8": "1",
        "no_proxy": "*",
    }
    return tickwood


@pytest.mark.parametrize("page", [page for page in PAGES if any(read_blocks(page))])
def test_the_examples_of(reader, page, request):
    if page == "buckets":
        request.getfixturevalue("s3")
    reader.data = reader.folder / "served" if page in SERVED else reader.data
    with reader.serve("--data", reader.data) if page in SERVED else nullcontext() as server:
        if server:
            reader.env |= {"TICKWOOD_URL": server.url, "TICKWOOD_TOKEN": server.token}
        follow(reader, page)


def test_the_documented_plug_in_is_needed_to_step_and_can_be_served(reader):
    run_shell(reader, "plug-ins", [b for b in read_blocks("plug-ins") if b.language == "sh"])
    assert 0 < int(reader("query", "sample", "--count")) < 100
    assert '"decay" is not loaded' in reader.fails("step", "sample")
    reader("--plugin", "decay.so", "replay", "sample")
    with reader.serve("--plugin", "decay.so"):
        reader("submit", "sample", "custom", '{"action": "refill", "atoms": 70}')
        reader("step", "sample")
        assert reader("query", "sample", "--where", "atom.age == 1", "--count") == "70\n"


def test_links_lead_to_headings():
    texts = {path.name: path.read_text(encoding="utf-8") for path in ROOT.glob("docs/*.md")}
    anchors = {
        (name, re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-"))
        for name, text in texts.items()
        for heading in re.findall(r"^#+ (.*)", text, re.MULTILINE)
    }
    links = {
        (page or name, anchor)
        for name, text in texts.items()
        for page, anchor in re.findall(r"\]\(([\w.-]*)#([^)]+)\)", text)
    }
    assert links and links - anchors == set()


def test_the_c_names_in_the_manual_are_in_the_headers():
    def names(pattern):
        text = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob(pattern))
        return set(re.findall(r"\b(?:tw|TW)_\w*[^\W_]\b", text))

    assert names("docs/*.md") - names("include/**/*.h*") == set()
