"""Each way to install gives something that runs a world, away from the checkout.

`make test-install` runs these, once it has built what is installed into build/.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ENV = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("TICKWOOD_", "MAKE", "PYTHONPATH", "CMAKE_BUILD_TYPE"))
}
STRICT = ["-Wall", "-Wextra", "-Werror"]

# The programs in consumer/, each named for the library that it uses.
PRINTED = {
    "core": "the golden hash\n",
    "models": "200 birds\n",
    "store": "tick 5 was next\n",
    "model": "30 atoms\n",
    "service": "the step was answered with 200\n",
}


def run(*command, cwd=None, succeeds=True, **env):
    """What the command prints, or its complaint if it is meant to fail."""
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=ENV | {name: str(value) for name, value in env.items()},
        capture_output=True,
        text=True,
        timeout=1800,
    )
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout if succeeds else done.stderr


def make(*arguments):
    run("make", "-C", ROOT, *arguments)


def pkg_config(prefix, *arguments):
    (folder,) = prefix.rglob("pkgconfig")
    return shlex.split(run("pkg-config", *arguments, PKG_CONFIG_PATH=folder))


def library_folder(prefix):
    return next(prefix.rglob("libtickwood.a")).parent


def sources(program):
    return [f"{program}.c", "core/golden.c"] if program == "core" else [f"{program}.c"]


def shared_libraries(binary):
    return re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "--dynamic", binary))


def check_consumer(binary, program, **env):
    """It runs in the folder that has the plug-in, and leaves its data there."""
    assert run(binary, "./decay.so", cwd=binary.parent, **env) == PRINTED[program]


def check_program(program, folder, *options, model="drift"):
    command = [program, "--data", folder / "data", *options]
    run(*command, "world", "create", "a", "--model", model, cwd=folder)
    run(*command, "run", "a", "--steps", 7, cwd=folder)
    assert json.loads(run(*command, "world", "list", "--json", cwd=folder))[0]["tick"] == 7


def write_cmake_project(folder, text):
    heading = "cmake_minimum_required(VERSION 3.21)\nproject(game C)\ninclude_directories(.)\n"
    (folder / "CMakeLists.txt").write_text(heading + text)


def configure(folder, *options, **keywords):
    exported = "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
    return run("cmake", "-B", "out", "-G", "Ninja", exported, *options, cwd=folder, **keywords)


def build(folder, *options, **env):
    """Builds the project, and gives the compiler's options for each file by its name."""
    configure(folder, *options, **env)
    run("cmake", "--build", "out", cwd=folder)
    commands = json.loads((folder / "out/compile_commands.json").read_text())
    return {each["file"]: each["command"].split() for each in commands}


@pytest.fixture
def project(tmp_path):
    """A user's folder, with their C files."""
    folder = tmp_path / "project"
    shutil.copytree(Path(__file__).parent / "consumer", folder)
    shutil.copy(ROOT / "examples/plugin/decay.c", folder)
    (folder / "core").mkdir()
    for name in ("golden.c", "golden.h"):
        shutil.copy(ROOT / "tests/core" / name, folder / "core")
    return folder


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An install that has since been moved, so nothing in it may name where it was."""
    folder = tmp_path_factory.mktemp("install")
    make("install", f"PREFIX={folder / 'first'}")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def git_url(tmp_path_factory):
    """A repository of the files as they are now, whether or not they are committed."""
    folder = tmp_path_factory.mktemp("repository")
    listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listing.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    run("git", "init", "--initial-branch=main", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", *identity, "commit", "--no-gpg-sign", "--message=Copy", cwd=folder)
    return folder.as_uri()


# ---- cmake --install ----


def test_nothing_installed_names_the_checkout(prefix):
    files = [*prefix.rglob("*.cmake"), *prefix.rglob("*.pc")]
    assert len(files) > 10
    assert [path.name for path in files if str(ROOT) in path.read_text()] == []


@pytest.mark.parametrize("name", ["libtickwood.so", "libtickwood-full.so"])
def test_shared_libraries_export_only_public_names(prefix, name):
    path = library_folder(prefix) / name
    names = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", path).split()
    assert "tw_step" in names
    assert [name for name in names if not name.startswith("tw_")] == []


def test_the_shared_core_needs_only_the_c_library(prefix):
    needed = shared_libraries(library_folder(prefix) / "libtickwood.so")
    assert "libc.so.6" in needed
    assert [name for name in needed if not re.match(r"lib(c|m|pthread|dl)\.so|ld-", name)] == []


@pytest.mark.parametrize(
    ("program", "target", "shared"),
    [
        ("core", "tickwood", []),
        ("core", "shared", ["libtickwood.so.0"]),
        *[(name, name, []) for name in ("models", "store", "model", "service")],
        *[(name, "full", ["libtickwood-full.so.0"]) for name in ("model", "service")],
    ],
)
def test_find_package(prefix, project, program, target, shared):
    write_cmake_project(
        project,
        f"""
        find_package(tickwood 0.1 REQUIRED COMPONENTS {target})
        add_executable(game {" ".join(sources(program))})
        target_link_libraries(game PRIVATE tickwood::{target})
        {"tickwood_host_plugins(game)" if target == "model" else ""}
        add_library(decay MODULE decay.c)
        set_target_properties(decay PROPERTIES PREFIX "")
        target_link_libraries(decay PRIVATE tickwood::headers)
        """,
    )
    for options in build(project, f"-DCMAKE_PREFIX_PATH={prefix}").values():
        assert "-ffp-contract=off" in options
    game = project / "out/game"
    assert [name for name in shared_libraries(game) if "tickwood" in name] == shared
    check_consumer(game, program)


def test_find_package_needs_a_layers_libraries_only_for_that_layer(prefix, project):
    nothing = {"PKG_CONFIG_LIBDIR": project, "PKG_CONFIG_PATH": ""}
    write_cmake_project(project, "find_package(tickwood REQUIRED)")
    configure(project, f"-DCMAKE_PREFIX_PATH={prefix}", **nothing)
    write_cmake_project(project, "find_package(tickwood REQUIRED COMPONENTS store)")
    complaint = " ".join(configure(project, succeeds=False, **nothing).split())
    assert "no tickwood::store, because pkg-config does not find sqlite3" in complaint


@pytest.mark.parametrize(
    ("program", "module", "options"),
    [
        ("core", "tickwood", []),
        ("core", "tickwood", ["-static"]),
        *[(name, f"tickwood-{name}", []) for name in ("models", "store", "service")],
        ("model", "tickwood-model", ["-rdynamic"]),
        ("model", "tickwood-full", []),
    ],
)
def test_pkg_config(prefix, project, program, module, options):
    flags = pkg_config(prefix, "--cflags", module)
    assert "-ffp-contract=off" in flags
    run("cc", "-shared", "-fPIC", "decay.c", *flags, "-o", "decay.so", cwd=project)
    flags += pkg_config(prefix, "--libs", module)
    run("cc", "-O2", *STRICT, "-I.", *sources(program), *options, *flags, cwd=project)
    check_consumer(project / "a.out", program, LD_LIBRARY_PATH=library_folder(prefix))


def test_the_installed_program_loads_a_plugin(prefix, project):
    flags = pkg_config(prefix, "--cflags", "tickwood")
    run("cc", "-shared", "-fPIC", "-O2", "decay.c", *flags, "-o", "decay.so", cwd=project)
    check_program(prefix / "bin/tickwood", project, "--plugin", "decay.so", model="decay")


@pytest.mark.parametrize(
    ("path", "command"),
    [
        ("man/man1/tickwood.1", "manual"),
        ("bash-completion/completions/tickwood", "completion bash"),
        ("zsh/site-functions/_tickwood", "completion zsh"),
        ("fish/vendor_completions.d/tickwood.fish", "completion fish"),
    ],
)
def test_the_manual_and_completions_are_the_programs_own(prefix, path, command):
    text = (prefix / "share" / path).read_text()
    assert "tickwood" in text
    assert text == run(prefix / "bin/tickwood", *command.split())


def test_every_part_has_one_version(prefix):
    (version,) = pkg_config(prefix, "--modversion", "tickwood")
    assert version in run(prefix / "bin/tickwood", "--version").split()
    assert f'\nversion = "{version}"\n' in (ROOT / "pyproject.toml").read_text()


# ---- From source, inside another project ----


def test_fetch_content(git_url, project):
    write_cmake_project(
        project,
        f"""
        include(FetchContent)
        FetchContent_Declare(tickwood GIT_REPOSITORY {git_url} GIT_TAG main)
        FetchContent_MakeAvailable(tickwood)
        add_executable(game core.c core/golden.c)
        target_link_libraries(game PRIVATE tickwood::tickwood)
        add_library(unrelated OBJECT unrelated.c)
        """,
    )
    (project / "unrelated.c").write_text("int unrelated;\n")
    options = build(project, "-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON")
    check_consumer(project / "out/game", "core")

    def settings(name):
        return [word for word in options[str(project / name)] if re.match("-[^Ioc]", word)]

    assert settings("core.c") == ["-ffp-contract=off"]
    assert settings("unrelated.c") == []
    assert "\nCMAKE_BUILD_TYPE:STRING=\n" in (project / "out/CMakeCache.txt").read_text()
    run("cmake", "--install", "out", "--prefix", "installed", cwd=project)
    assert not (project / "installed").exists()


def test_only_the_core_configures_without_the_other_libraries(tmp_path):
    nothing = {"PKG_CONFIG_LIBDIR": tmp_path, "PKG_CONFIG_PATH": ""}
    assert "required package" in configure(tmp_path, "-S", ROOT, succeeds=False, **nothing)
    shutil.rmtree(tmp_path / "out")
    configure(tmp_path, "-S", ROOT, "-DTICKWOOD_CORE_ONLY=ON", **nothing)
    cache = (tmp_path / "out/CMakeCache.txt").read_text()
    assert (
        re.findall("pkg_config|sqlite|zstd|snappy|jansson|yaml|sodium|microhttpd|curl", cache, re.I)
        == []
    )


# Where it can run, -mfma tempts the compiler to fuse multiply-adds, which would change the hash.
FMA = "-mfma" if "fma" in Path("/proc/cpuinfo").read_text().split() else ""


@pytest.mark.parametrize("command", ["cc", f"cc -O2 {FMA}", "clang -std=c11 -Wpedantic"])
def test_the_amalgamation(project, command):
    make("amalgamation", f"DIST={project / 'tickwood'}")
    files = ["tickwood/tickwood.c", *sources("core")]
    run(*command.split(), *STRICT, "-I.", *files, "-lm", cwd=project)
    check_consumer(project / "a.out", "core")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_amalgamations_header_forbids_fused_multiply_add(tmp_path, compiler):
    make("amalgamation", f"DIST={tmp_path}")
    (tmp_path / "a.c").write_text("double f(double a, double b, double c) { return a * b + c; }\n")
    fma = ["-mfma"] if os.uname().machine == "x86_64" else []
    command = [compiler, "-O2", *fma, "-S", "-o", "-", "a.c"]
    assert "fmadd" in run(*command, cwd=tmp_path)
    assert "fmadd" not in run(*command, "-include", "tickwood.h", cwd=tmp_path)


def test_the_amalgamation_has_the_cpp_header(tmp_path):
    make("amalgamation", f"DIST={tmp_path}")
    (tmp_path / "game.cpp").write_text(
        '#include "tickwood.hpp"\nstruct Hp { int n = 7; };\nTW_REFLECT(Hp, n);\n'
        'int main() { tw::world w; printf("%d", w.get<Hp>(w.spawn<Hp>()).n); }\n'
    )
    run("cc", "-c", "tickwood.c", cwd=tmp_path)
    run("c++", "-std=c++17", *STRICT, "game.cpp", "tickwood.o", cwd=tmp_path)
    assert run("./a.out", cwd=tmp_path) == "7"


def test_the_amalgamation_stands_alone_and_keeps_the_licences(tmp_path):
    make("amalgamation", f"DIST={tmp_path}")
    text = (tmp_path / "tickwood.c").read_text()
    assert re.findall(r'^#include (".*"|<xxh.*>)', text, re.M) == ['"tickwood.h"']
    assert (ROOT / "LICENSE").read_text() in text
    assert "Yann Collet" in text
    assert "Redistributions of source code must retain" in text


# ---- Packages ----


def test_the_deb(project):
    make("deb", f"DIST={project}")
    (package,) = project.glob("tickwood_*.deb")
    run("dpkg-deb", "--extract", package, project / "root")
    usr = project / "root/usr"
    check_program(usr / "bin/tickwood", project)
    flags = pkg_config(usr, "--cflags", "--libs", "tickwood")
    run("cc", "-I.", *sources("core"), *flags, cwd=project)
    check_consumer(project / "a.out", "core", LD_LIBRARY_PATH=library_folder(usr))
    assert (usr / "share/man/man1/tickwood.1.gz").exists()
    assert (usr / "share/zsh/vendor-completions/_tickwood").exists()
    assert "Yann Collet" in (usr / "share/doc/tickwood/copyright").read_text()

    depends = run("dpkg-deb", "--field", package, "Depends")
    provided = run("dpkg", "--listfiles", *re.findall(r"(?:^|, )([\w.+-]+)", depends))
    needed = shared_libraries(usr / "bin/tickwood")
    assert len(needed) > 6
    assert [name for name in needed if f"/{name}\n" not in provided] == []


# ---- Python ----

LATER_PYTHON = os.environ.get("LATER_PYTHON", ROOT / "build-tools/python/bin/python")
SYSTEM_LIBRARY = re.compile(r"(lib(c|m|dl|pthread|resolv|z|gcc_s|stdc\+\+)\.so|ld-linux)")


def check_python(folder, requirement, python=sys.executable):
    """Gives the folder of the installed package."""
    run(python, "-m", "venv", folder / "venv")
    scripts = folder / "venv/bin"
    run(scripts / "pip", "install", "--no-compile", requirement, cwd=folder)
    script = """
import tickwood as tw
world = tw.World("drift", {"n": 10})
world.run(3)
tw.Store("stored").create("a", "drift", {"n": 7}).run(3)
for _ in range(50_000):  # each would lose a reference to None, if later headers had their way
    world.fork().close()
print(world.fork().tick, tw.__file__)
"""
    tick, path = run(scripts / "python", "-c", script, cwd=folder).split()
    package = Path(path).parent
    assert tick == "3"
    assert package.is_relative_to(folder / "venv")
    assert "Yann Collet" in (package / "copyright").read_text()
    assert {"py.typed", "_engine.pyi"} <= {file.name for file in package.iterdir()}
    count = "--data stored query a --tick 2 --count"
    assert run(scripts / "tickwood", *count.split(), cwd=folder).strip() == "7"
    check_program(scripts / "tickwood", folder)
    return package


def test_pip_from_a_git_url(git_url, tmp_path):
    check_python(tmp_path, f"git+{git_url}")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built by a later Python than the one that runs these tests."""
    folder = tmp_path_factory.mktemp("wheel")
    minor = run(LATER_PYTHON, "-c", "import sys; print(sys.version_info.minor)")
    assert int(minor) > sys.version_info.minor, "set LATER_PYTHON to a later Python than this"
    make("wheel", f"DIST={folder}", f"PYTHON={LATER_PYTHON}")
    (built,) = folder.glob("tickwood-*-cp311-abi3-manylinux_*.whl")
    return built


@pytest.mark.parametrize("python", [sys.executable, LATER_PYTHON], ids=["earlier", "later"])
def test_the_wheel_brings_its_libraries_and_their_licences(wheel, python, tmp_path):
    package = check_python(tmp_path, wheel, python)
    for binary in ("_engine.abi3.so", "bin/tickwood"):
        found = [Path(path) for path in re.findall(r"=> (\S+)", run("ldd", package / binary))]
        outside = [path.name for path in found if not path.is_relative_to(package.parent)]
        assert [name for name in outside if not SYSTEM_LIBRARY.match(name)] == []
        assert any(path.name.startswith("libsqlite3-") for path in found)
    (notice,) = package.parent.glob("tickwood-*.dist-info/licenses/libmicrohttpd*.copyright")
    assert "LGPL" in notice.read_text()


def test_the_wheel_passes_the_packages_tests_on_an_earlier_python(wheel, tmp_path):
    pip = sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile"
    run(*pip, "--target", tmp_path / "python", wheel)
    tests = [f"tests/python/test_package{part}.py" for part in ("", "_processors", "_batches")]
    (tmp_path / "tickwood").symlink_to(tmp_path / "python/tickwood/bin/tickwood")
    run(sys.executable, "-m", "pytest", *tests, cwd=ROOT, TICKWOOD_BUILD=tmp_path)
