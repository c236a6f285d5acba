"""Lists what programs may rely on, one promise to a line."""

import inspect
import json
import re
import subprocess

from conftest import ROOT

HEADERS = sorted((ROOT / "include/tickwood").glob("*.h"))
INCLUDES = "".join(f'#include "tickwood/{header.name}"\n' for header in HEADERS)
COMPILE = ["clang", "-std=c11", f"-I{ROOT / 'include'}", "-xc", "-"]


def output_of(*command, stdin=None):
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=True).stdout


def is_public(name):
    return re.match(r"tw_(?!i_)|Tw", name, re.IGNORECASE) and "_tw_" not in name


def exported_symbols(library):
    return {
        line.split()[-1]
        for line in output_of("nm", "-D", "--defined-only", library).split("\n")
        if line
    }


def c_declarations():
    tree = output_of(*COMPILE, "-fsyntax-only", "-Xclang", "-ast-dump=json", stdin=INCLUDES)
    return json.loads(tree)["inner"]


def c_numbers(declarations):
    """Each size, offset and constant, as a label and a C expression."""
    for node in declarations:
        name, members = node.get("name", ""), node.get("inner", [])
        if node["kind"] == "EnumDecl":
            for constant in filter(is_public, (member.get("name", "") for member in members)):
                yield f"constant {constant} =", constant
        elif node["kind"] == "RecordDecl" and is_public(name) and members:
            whole = f"{node['tagUsed']} {name}"
            yield f"{whole}: size", f"sizeof({whole})"
            for field in members:
                if field["kind"] == "FieldDecl" and field.get("name", "reserved") != "reserved":
                    label = f"{whole}: {field['name']} is {field['type']['qualType']} at"
                    yield label, f"offsetof({whole}, {field['name']})"


def c_interface(declarations, folder):
    for node in declarations:
        word = {"FunctionDecl": "function", "TypedefDecl": "type"}.get(node["kind"])
        if word and is_public(node["name"]):
            yield f"{word} {node['name']}: {node['type']['qualType']}"
    for header in HEADERS:
        for name, arguments in re.findall(r"#define (\w+)(\(.*?\))?", header.read_text()):
            if is_public(name):
                yield f"macro {name}{re.sub(r'[A-Za-z_]+', '_', arguments)}"
    prints = "".join(
        f'printf("%s %lld\\n", "{label}", (long long){number});\n'
        for label, number in c_numbers(declarations)
    )
    program = f"#include <stdio.h>\n{INCLUDES}int main(void) {{\n{prints}}}\n"
    output_of(*COMPILE, "-o", folder / "numbers", stdin=program)
    yield from output_of(folder / "numbers").splitlines()


def members(schema, document, path=""):
    """Every member of a JSON schema, at any depth, with its types and its choices."""
    if "$ref" in schema:
        schema = document["components"]["schemas"][schema["$ref"].split("/")[-1]]
    kinds = schema.get("type", [])
    for kind in [kinds] if isinstance(kinds, str) else kinds:
        if kind != "null":
            yield f"{path or 'it'}: {kind}"
    for choice in filter(None, schema.get("enum", [])):
        yield f"{path} = {choice}"
    for name, member in schema.get("properties", {}).items():
        yield from members(member, document, f"{path}.{name}".lstrip("."))
    if "items" in schema:
        yield from members(schema["items"], document, f"{path}[]")


def routes(document):
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            name = f"{method.upper()} {path}"
            yield name
            for parameter in route.get("parameters", []):
                for member in members(parameter["schema"], document, parameter["name"]):
                    yield f"{name} {parameter['in']} {member}"
            bodies = {"takes": route.get("requestBody", {}), "gives": route["responses"]["200"]}
            for verb, body in bodies.items():
                for media, content in body.get("content", {}).items():
                    schema = content.get("schema", {})
                    yield f"{name} {verb} {media}"
                    yield from (f"{name} {verb} {member}" for member in members(schema, document))


def flags(tickwood):
    def offered(*words):
        return tickwood("completion", "bash", "--line", " ".join(["tickwood", *words])).split()

    common = offered("--")
    yield from common
    groups = re.findall(r"^  ([a-z]+) [a-z]+  ", tickwood("--help"), re.MULTILINE)
    for first in offered(""):
        for command in (
            [f"{first} {word}" for word in offered(first, "")] if first in groups else [first]
        ):
            yield command
            for option in set(offered(command, "--")) - set(common):
                yield f"{command} {option}"
                if f"{option} " in tickwood(*command.split(), "--help"):
                    yield from (
                        f"{command} {option} {choice}" for choice in offered(command, option, "")
                    )


def parameters(name, function):
    yield name
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        where = "by name" if parameter.kind == parameter.KEYWORD_ONLY else f"at {place}"
        optional = "" if parameter.default is parameter.empty else ", optional"
        if parameter.name not in ("self", "cls"):
            yield f"{name}: {parameter.name} {where}{optional}"


def python_interface(package):
    for name in package.__all__:
        value = getattr(package, name)
        yield from parameters(name, value) if inspect.isfunction(value) else [name]
        if not inspect.isclass(value):
            continue
        for owner in value.__mro__:
            if owner.__module__.startswith(package.__name__):
                for member in {*vars(owner), *vars(owner).get("__annotations__", {})}:
                    found = getattr(value, member, None)
                    if member == "__init__" or not member.startswith("_"):
                        full = f"{name}.{member}"
                        yield from parameters(full, found) if inspect.isfunction(found) else [full]
