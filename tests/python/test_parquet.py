"""The Parquet reader, against files that real writers make here and now.

Its stream goes to pyarrow, and every value must be what was written, or what pyarrow's own reader
finds. Files that no installed writer makes are put together by hand.
"""

import ctypes
import datetime as dt
import gzip
import io
import json
import random
import struct
from decimal import Decimal
from functools import cache

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import OPTIMISED_BUILD


@cache
def library():
    found = ctypes.CDLL(OPTIMISED_BUILD / "tests/readers/libreaders_stream.so")
    found.open_parquet.restype = found.drain_parquet.restype = ctypes.c_char_p
    found.open_parquet.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_void_p]
    found.drain_parquet.argtypes = [ctypes.c_char_p, ctypes.c_size_t] + [ctypes.c_uint64] * 2
    return found


def read(data):
    stream = (ctypes.c_void_p * 5)()
    assert library().open_parquet(data, len(data), stream) is None
    table = pa.RecordBatchReader._import_from_c(ctypes.addressof(stream)).read_all()
    table.validate(full=True)
    return table


def refusal(data, most_expanded=0, most_held=0):
    return (library().drain_parquet(data, len(data), most_expanded, most_held) or b"").decode()


def written(table, **options):
    sink = io.BytesIO()
    pq.write_table(table, sink, **options)
    return sink.getvalue()


def plain(kind):
    """The type without the differences of layout that Parquet does not keep."""
    if pa.types.is_dictionary(kind):
        return plain(kind.value_type)
    if isinstance(kind, pa.BaseExtensionType):
        return plain(kind.storage_type)
    if pa.types.is_map(kind):
        return pa.map_(plain(kind.key_type), plain(kind.item_type))
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, plain(field.type)) for field in kind])
    if pa.types.is_nested(kind):
        return pa.list_(plain(kind.value_type))
    if pa.types.is_timestamp(kind) and kind.tz:
        return pa.timestamp(kind.unit, "UTC")
    return {pa.large_string(): pa.string(), pa.large_binary(): pa.binary()}.get(kind, kind)


def assert_same(found, expected):
    assert found.column_names == expected.column_names
    for name, ours, theirs in zip(found.column_names, found.columns, expected.columns, strict=True):
        kind = plain(theirs.type)
        assert plain(ours.type) == kind, name
        ours, theirs = ours.cast(kind), theirs.cast(kind)
        if pa.types.is_floating(kind):  # by their text, which tells NaN and -0.0
            assert repr(ours.to_pylist()) == repr(theirs.to_pylist()), name
        else:
            assert ours.equals(theirs), name


def make_value(rng, kind, nulls):
    if rng.random() < nulls or kind == pa.null():
        return None
    if pa.types.is_struct(kind):
        return {field.name: make_value(rng, field.type, nulls) for field in kind}
    if pa.types.is_map(kind):
        return [(f"k{i}", make_value(rng, kind.item_type, nulls)) for i in range(rng.randrange(3))]
    if pa.types.is_nested(kind):
        return [make_value(rng, kind.value_type, nulls) for _ in range(rng.randrange(4))]
    if pa.types.is_integer(kind):
        low = -(2 ** (kind.bit_width - 1)) if pa.types.is_signed_integer(kind) else 0
        high = low + 2**kind.bit_width - 1
        return rng.choice([low, high, rng.randrange(5), rng.randint(low, high)])
    if pa.types.is_floating(kind):
        return rng.choice([float("nan"), float("-inf"), -0.0, rng.uniform(-1e4, 1e4)])
    if pa.types.is_decimal(kind):
        return Decimal(f"{rng.randrange(1 - 10**kind.precision, 10**kind.precision)}e-{kind.scale}")
    if pa.types.is_temporal(kind):
        return rng.randrange(0 if pa.types.is_time(kind) else -50_000, 50_000)
    if pa.types.is_fixed_size_binary(kind):
        return b"ab" + rng.randbytes(kind.byte_width - 2)
    if kind == pa.bool_():
        return rng.random() < 0.5
    return rng.choice(["", "=1", 'é"😀\n', "shared start"]) + "x" * rng.randrange(3)


INTEGERS = [pa.type_for_alias(f"{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32, 64)]
COMMON = [
    *INTEGERS,
    *(pa.bool_(), pa.float32(), pa.float64(), pa.string(), pa.binary(), pa.date32()),
    *(pa.decimal128(5, 2), pa.decimal128(17, 0), pa.decimal128(38, 9)),
    *(pa.timestamp("us"), pa.timestamp("ns"), pa.timestamp("us", "UTC")),
    pa.list_(pa.int32()),
    pa.list_(pa.list_(pa.string())),
    pa.struct([("a", pa.int64()), ("b", pa.struct([("c", pa.list_(pa.bool_()))]))]),
    pa.list_(pa.struct([("a", pa.uint8()), ("b", pa.list_(pa.int16()))])),
]
DURATIONS = [pa.duration("ms"), pa.duration("us"), pa.list_(pa.duration("ns"))]
MAP = pa.map_(pa.string(), pa.int32())
EVERY = [
    *COMMON,
    *DURATIONS,
    *(MAP, pa.duration("s"), pa.float16(), pa.null(), pa.binary(3), pa.decimal256(60, 3)),
    *(pa.timestamp("ms"), pa.time32("ms"), pa.time64("us"), pa.time64("ns"), pa.list_(pa.null())),
]


@cache
def make_table(*kinds, rows=700, nulls=0.15):
    rng = random.Random(1)
    return pa.table(
        {
            f"c{i} é": pa.array([make_value(rng, kind, nulls) for _ in range(rows)], kind)
            for i, kind in enumerate(kinds)
        }
    )


SMALL_PAGES = {"data_page_size": 200, "write_batch_size": 37, "row_group_size": 300}


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "zstd", "use_dictionary": False, **SMALL_PAGES},
        {"compression": "gzip", "write_page_checksum": True, "write_page_index": True},
        {"compression": "none", "dictionary_pagesize_limit": 100, **SMALL_PAGES},
        {"store_decimal_as_integer": True, "use_compliant_nested_type": False},
    ],
)
def test_pyarrow_files_give_back_what_was_written(version, options):
    table = make_table(*EVERY)
    assert_same(read(written(table, data_page_version=version, **options)), table)


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize(("rows", "nulls"), [(0, 0), (1, 0), (129, 0), (50, 1), (700, 0.15)])
@pytest.mark.parametrize(
    ("encoding", "kinds"),
    [
        ("DELTA_BINARY_PACKED", INTEGERS),
        ("DELTA_LENGTH_BYTE_ARRAY", [pa.string(), pa.binary()]),
        ("DELTA_BYTE_ARRAY", [pa.string(), pa.binary(3), pa.decimal128(20, 2)]),
        ("BYTE_STREAM_SPLIT", [pa.float16(), pa.float32(), pa.float64(), *INTEGERS]),
        ("RLE", [pa.bool_()]),
    ],
)
def test_each_encoding(version, rows, nulls, encoding, kinds):
    table = make_table(*kinds, rows=rows, nulls=nulls)
    data = written(table, data_page_version=version, use_dictionary=False, column_encoding=encoding)
    assert (
        rows == 0 or encoding in pq.read_metadata(io.BytesIO(data)).row_group(0).column(0).encodings
    )
    assert_same(read(data), table)


def test_required_columns_and_the_oldest_version():
    table = make_table(pa.bool_(), pa.string(), pa.int64(), pa.list_(pa.int8()), nulls=0)
    table = table.cast(pa.schema([field.with_nullable(False) for field in table.schema]))
    found = read(written(table, version="1.0"))
    assert_same(found, table)
    assert not any(field.nullable for field in found.schema)


def test_int96_timestamps():
    stamps = [0, -1, None, 1_709_596_800_123_456_789, -(9 * 10**18)]
    table = pa.table({"at": pa.array(stamps, pa.timestamp("ns"))})
    assert_same(read(written(table, use_deprecated_int96_timestamps=True)), table)
    far = pa.table({"at": [dt.datetime(9999, 12, 31)]})
    assert refusal(written(far, use_deprecated_int96_timestamps=True)) == (
        'invalid: column "at": an INT96 timestamp is outside the years 1677 to 2262'
    )


def test_polars_at_its_defaults():
    table = make_table(*COMMON, *DURATIONS, pa.time64("ns"), pa.null())
    sink = io.BytesIO()
    pl.from_arrow(table).write_parquet(sink)
    assert_same(read(sink.getvalue()), table)


@pytest.mark.parametrize("options", ["", ", PARQUET_VERSION v2"])
def test_duckdb_at_its_defaults_and_with_the_newer_encodings(tmp_path, options):
    table = make_table(*COMMON, MAP, pa.time64("us"))
    table = table.append_column("unique", [[f"name {i * i}" for i in range(len(table))]])
    with duckdb.connect() as connection:
        connection.register("t", table)
        connection.execute(f"COPY t TO '{tmp_path}/t.parquet' (FORMAT parquet{options})")
    assert_same(read((tmp_path / "t.parquet").read_bytes()), table)


def test_a_type_that_arrow_lacks_is_bytes_and_not_a_number(tmp_path):
    with duckdb.connect() as connection:
        connection.execute(
            f"COPY (SELECT INTERVAL 3 DAY AS i, uuid() AS u) TO '{tmp_path}/t.parquet'"
        )
    found = read((tmp_path / "t.parquet").read_bytes())
    assert found.schema.types == [pa.binary(12), pa.binary(16)]
    assert found["i"][0].as_py() == struct.pack("<III", 0, 3, 0)


def test_pandas_at_its_defaults_with_its_index():
    frame = pd.DataFrame(
        {
            "x": [1.5, None, 3],
            "n": pd.array([1, None, 3], "Int64"),
            "kind": pd.Categorical(["wolf", "sheep", None]),
            "wait": pd.to_timedelta([1, 2, None], unit="D"),
            "month": pd.period_range("2024-01", periods=3, freq="M"),
        },
        index=pd.Index([7, 3, 9], name="AgentID"),
    )
    data = frame.drop(columns="month").to_parquet()
    found = read(data)
    assert_same(found, pq.read_table(io.BytesIO(data)))
    assert pa.types.is_duration(found["wait"].type)
    assert json.loads(found.schema.metadata[b"pandas"])["index_columns"] == ["AgentID"]
    assert read(frame.to_parquet())["month"].type.freq == "M"


def test_a_long_file_comes_in_bounded_batches():
    rows = 150_000
    table = pa.table({"n": range(rows), "list": [[i] * (i % 3) for i in range(rows)]})
    found = read(written(table, row_group_size=100_000))
    assert_same(found, table)
    assert [len(batch) for batch in found.to_batches()] == [65536, 65536, 18928]
    texts = pa.table({"t": ["x" * 100_000] * 400})
    found = read(written(texts))
    assert_same(found, texts)
    assert max(batch.nbytes for batch in found.to_batches()) < 20 << 20


@pytest.mark.parametrize("backend", ["lance", "iceberg"])
def test_our_own_exports_and_tables(tickwood, backend):
    fields = {kind: kind for kind in ("bool", "i8", "u16", "u32", "u64", "f32", "text", "entity")}
    fields |= {"array": "f64[2]", "list": "i16[]"}
    spawn = [
        {"count": 5, "with": ["A"], "do": ["a.u32 = index * 1000000000"]},
        {"count": 2, "with": ["B"]},
    ]
    model = {"components": {"A": fields, "B": {}}, "spawn": spawn}
    tickwood(
        "world", "create", "w", "--backend", backend, "--model", tickwood.write("m.json", model)
    )
    tickwood(
        "submit", "w", "spawn", '{"components": [{"type": "A", "text": "é", "list": [1, -2]}]}'
    )
    tickwood("run", "w", "--steps", 3)
    tickwood("flush")
    tickwood("export", "w", "w.parquet")
    paths = list(tickwood.folder.rglob("*.parquet"))
    assert (len(paths) > 1) == (backend == "iceberg")
    for path in paths:
        assert_same(read(path.read_bytes()), pq.ParquetFile(path).read())


@pytest.mark.parametrize(("codec", "name"), [("lz4", "LZ4"), ("brotli", "Brotli")])
def test_other_codecs_are_refused_by_name(codec, name):
    message = refusal(written(pa.table({"x": [1]}), compression=codec))
    assert message.startswith(f"invalid: the Parquet file is compressed with {name};")


def test_damage_is_named():
    data = written(
        pa.table({"x": [1], "y": [0x41424344]}), compression="none", write_page_checksum=True
    )
    assert refusal(data.replace(b"DCBA", b"DCBB", 1)) == (
        'invalid: column "y": the Parquet file is damaged: a page fails its checksum'
    )
    assert all("cut short" in refusal(data[:size]) for size in range(len(data)))
    assert "encrypted" in refusal(b"PARE" + data[4:-4] + b"PARE")


# ---- Files made by hand ----

REQUIRED, OPTIONAL, REPEATED = range(3)
INT32, BYTE_ARRAY, LIST = 1, 6, 3


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def thrift(value):
    """Its type and bytes. A struct is a dictionary by field id, and a list holds structs."""
    if isinstance(value, int):
        return 6, varint(value << 1)
    if isinstance(value, bytes):
        return 8, varint(len(value)) + value
    if isinstance(value, list):
        return 9, b"\xfc" + varint(len(value)) + b"".join(thrift(item)[1] for item in value)
    fields = [(key, *thrift(item)) for key, item in value.items()]
    return 12, b"".join(
        bytes([kind]) + varint(key << 1) + data for key, kind, data in fields
    ) + b"\0"


def page(count, body, *, size=None, encoding=0, kind=0):
    details = {5 if kind == 0 else 7: {1: count, 2: encoding, 3: 3, 4: 3}}
    return thrift({1: kind, 2: size or len(body), 3: len(body)} | details)[1] + body


def levels(*numbers):
    return struct.pack("<I", 2 * len(numbers)) + b"".join(bytes([2, n]) for n in numbers)


def ints(*numbers):
    return struct.pack(f"<{len(numbers)}i", *numbers)


def by_hand(elements, pages=b"", *, rows=0, values=0, codec=0, columns=1, groups=1):
    chunk = {3: {4: codec, 5: values, 7: len(pages), 9: 4}}
    groups = [{1: [chunk], 3: rows}] * groups if rows else []
    footer = thrift({2: [{4: b"root", 5: columns}, *elements], 3: rows, 4: groups})[1]
    return b"PAR1" + pages + footer + struct.pack("<I", len(footer)) + b"PAR1"


NUMBER = {1: INT32, 3: REQUIRED, 4: b"x"}
A_LIST = {3: REQUIRED, 4: b"x", 5: 1, 6: LIST}


@pytest.mark.parametrize(
    ("elements", "item"),
    [
        ([NUMBER | {3: REPEATED}], lambda n: n),
        ([A_LIST, NUMBER | {3: REPEATED}], lambda n: n),
        ([A_LIST, {3: REPEATED, 4: b"bag", 5: 1}, NUMBER], lambda n: n),
        ([A_LIST, {3: REPEATED, 4: b"array", 5: 1}, NUMBER], lambda n: {"x": n}),
        ([A_LIST, {3: REPEATED, 4: b"x_tuple", 5: 1}, NUMBER], lambda n: {"x": n}),
    ],
)
def test_older_forms_of_lists_with_a_row_that_spans_pages(elements, item):
    first = page(2, levels(0, 0) + levels(0, 1) + ints(1))
    second = page(3, levels(1, 1, 0) + levels(1, 1, 1) + ints(2, 3, 4))
    found = read(by_hand(elements, first + second, rows=3, values=5))
    assert found["x"].to_pylist() == [[*map(item, row)] for row in ([], [1, 2, 3], [4])]


def test_a_page_of_two_gzip_members():
    pages = page(2, gzip.compress(ints(1)) + gzip.compress(ints(2)), size=8)
    assert read(by_hand([NUMBER], pages, rows=2, values=2, codec=2))["x"].to_pylist() == [1, 2]


@pytest.mark.parametrize(
    ("element", "pages", "rows", "words"),
    [
        (NUMBER, page(2, ints(1, 2)), 1, "do not add up"),
        (NUMBER, page(2, ints(1, 2)), 3, "do not add up"),
        (NUMBER, page(2, ints(1)), 2, "values are malformed"),
        (NUMBER | {6: 15}, page(2, ints(1, 128)), 2, "does not fit its type"),
        (NUMBER | {6: 11}, page(2, ints(1, -1)), 2, "does not fit its type"),
        (NUMBER, page(1, ints(1), kind=2) + page(2, b"\1\4\1", encoding=8), 2, "malformed"),
        (NUMBER | {3: OPTIONAL}, page(2, levels(1, 2) + ints(1, 2)), 2, "levels are malformed"),
        (NUMBER | {3: REPEATED}, page(2, levels(1, 0) + levels(1, 1) + ints(1, 2)), 1, "add up"),
        (NUMBER, page(2, ints(1, 2), encoding=40), 2, "encoding 40 is not supported"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_contradicts_itself_is_refused(element, pages, rows, words):
    message = refusal(by_hand([element], pages, rows=rows, values=2))
    assert message.startswith('invalid: column "x": ')
    assert words in message


def test_bombs_are_refused_before_they_go_off():
    many = 2**31 - 1
    run = page(1, ints(7), kind=2) + page(many, b"\0" + varint(many << 1), encoding=8)
    assert refusal(by_hand([NUMBER], run, rows=many, values=many)).startswith(
        "limit: the Parquet file expands to more than 1024 MiB"
    )
    claim = by_hand([NUMBER], page(1, b"\0", size=many), rows=1, values=1, codec=1)
    assert refusal(claim).startswith('limit: column "x": the Parquet file expands')
    dictionary = page(many, b"", kind=2) + page(1, b"\0\2", encoding=8)
    assert "more than 1024 MiB at once" in refusal(
        by_hand([NUMBER | {1: BYTE_ARRAY}], dictionary, rows=1, values=1)
    )


def test_text_from_a_dictionary_counts_each_time():
    data = written(pa.table({"t": ["x" * 10_000] * 1000}))
    assert refusal(data, 11 << 20, 16 << 20) == ""
    assert "expands to more than 9 MiB" in refusal(data, 9 << 20, 16 << 20)
    assert "more than 4 MiB at once" in refusal(data, 11 << 20, 4 << 20)


def test_the_limits_on_nesting_and_columns():
    group = {3: REQUIRED, 4: b"g", 5: 1}
    assert refusal(by_hand([group] * 32 + [NUMBER])) == ""
    assert "nested more than 32 deep" in refusal(by_hand([group] * 33 + [NUMBER]))
    assert refusal(by_hand([NUMBER] * 16384, columns=16384)) == ""
    assert "more than 16384 columns" in refusal(by_hand([NUMBER] * 16385, columns=16385))
    wide = by_hand([NUMBER] * 16384, columns=16384, rows=1, groups=257)
    assert "row groups times its columns are more than 4194304" in refusal(wide)
