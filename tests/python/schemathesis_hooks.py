"""Points most of Schemathesis's requests at things that exist, and keeps its runs short."""

import itertools

import schemathesis

worlds = itertools.cycle(["w", "m", "w", "m", None])


@schemathesis.serializer("application/x-ndjson", "text/csv", "application/vnd.tickwood.pack")
def as_text(context, value):
    return value if isinstance(value, bytes) else str(value).encode(errors="replace")


@schemathesis.hook
def before_call(context, case, kwargs):
    world = next(worlds)
    names = case.path_parameters or {}
    if world and case.method != "DELETE":
        real = {"world": world, "other": "w", "trajectory": "t"}
        names.update({key: real[key] for key in names if key in real})
        if isinstance(names.get("entity"), int) and 0 <= names["entity"] < 2**53:
            names["entity"] = 1
    steps = case.body.get("num_steps") if isinstance(case.body, dict) else None
    if isinstance(steps, int | float) and 3 < steps < 2**53 and steps == int(steps):
        case.body["num_steps"] = 3
