"""Spark, as a driver and two executors on loopback, reads the tables with Iceberg's own runtime."""

import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyspark
import pytest
from fake_s3 import KEY_ID, REGION, SECRET
from minio_server import minio  # noqa: F401
from pyspark.sql import SparkSession
from scene import BUILD, Scene, assert_same

RUNTIME = "org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0"
S3_CLIENT = "org.apache.iceberg:iceberg-aws-bundle:1.12.0"
SQLITE = "org.xerial:sqlite-jdbc:3.50.3.0"


def fetch_jar(name):
    _, artifact, version = name.split(":")
    jar = BUILD / f"{artifact}-{version}.jar"
    if not jar.exists():
        options = [f"-Dartifact={name}", f"-DoutputDirectory={BUILD}"]
        subprocess.run(["mvn", "--quiet", "--batch-mode", "dependency:copy", *options], check=True)
    return jar


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return Scene(tmp_path_factory.mktemp("iceberg"), "iceberg", 2100)


@pytest.fixture(scope="module")
def spark(scene, tmp_path_factory, minio):  # noqa: F811
    scratch = tmp_path_factory.mktemp("spark")
    # The workers keep their logs in their home, so give them one that can be thrown away.
    for folder in ("bin", "jars", "python"):
        (scratch / folder).symlink_to(Path(pyspark.__file__).parent / folder)
    os.environ |= {
        "SPARK_HOME": str(scratch),
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
    }
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.local.dir": scratch,
        "spark.sql.warehouse.dir": scratch / "warehouse",
        "spark.sql.shuffle.partitions": 2,
        "spark.jars": f"{fetch_jar(RUNTIME)},{fetch_jar(S3_CLIENT)}",
        "spark.driver.extraClassPath": fetch_jar(SQLITE),
        "spark.sql.catalog.tickwood": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.tickwood.type": "jdbc",
        "spark.sql.catalog.tickwood.uri": f"jdbc:sqlite:file:{scene.data}/iceberg.sqlite?mode=ro",
        "spark.sql.catalog.tickwood.warehouse": scene.data,
    }
    for_the_bucket = {
        "": "org.apache.iceberg.spark.SparkCatalog",
        ".type": "jdbc",
        ".uri": f"jdbc:sqlite:{scratch}/mine.sqlite",
        ".warehouse": "s3://runs/unused",
        ".io-impl": "org.apache.iceberg.aws.s3.S3FileIO",
        ".s3.endpoint": minio.url,
        ".s3.path-style-access": "true",
        ".s3.access-key-id": KEY_ID,
        ".s3.secret-access-key": SECRET,
        ".client.region": REGION,
    }
    settings |= {f"spark.sql.catalog.mine{key}": value for key, value in for_the_bucket.items()}
    builder = SparkSession.builder.master("local-cluster[2,1,1024]")
    with builder.config(map=settings).getOrCreate() as session:
        yield session


@pytest.fixture(scope="module")
def tables(spark):
    """Each table's SQL name, by its components."""
    found = {}
    for row in spark.sql("SHOW TABLES IN tickwood.archetypes").collect():
        name = f"tickwood.archetypes.{row.tableName}"
        listed = spark.sql(f"SHOW TBLPROPERTIES {name} ('tickwood.components')")
        found[listed.first().value] = name
    return found


def test_every_value_of_every_table(spark, scene, tables):
    assert sorted(tables) == sorted(scene.tables)
    for components, name in tables.items():
        scene.assert_table(components, spark.sql(f"SELECT * FROM {name}").toArrow())


def test_one_tick_of_one_world(spark, scene, tables):
    """Without lists, this goes through Iceberg's other, vectorised reader."""
    truth = scene.tables["Arrays,Lists,Scalars"]
    truth = truth.filter((pc.field("tick") == 2) & (pc.field("world_id") == scene.ids["child"]))
    columns = [name for name in truth.column_names if not name.startswith(("arrays", "lists"))]
    found = spark.sql(
        f"SELECT {', '.join(columns)} FROM {tables['Arrays,Lists,Scalars']}"
        " WHERE is_active AND tick = 2 AND world_id = :world",
        args={"world": scene.ids["child"]},
    )
    assert_same(found.toArrow(), truth.select(columns))


def test_a_file_split_between_tasks_gives_each_row_once(spark, scene, tables):
    rows = spark.read.option("split-size", 100_000).table(tables["Arrays,Lists,Scalars"])
    assert rows.rdd.getNumPartitions() > 2
    found = rows.where("is_active").groupBy("tick").count().collect()
    expected = scene.tables["Arrays,Lists,Scalars"].group_by("tick").aggregate([([], "count_all")])
    assert dict(found) == {row["tick"]: row["count_all"] for row in expected.to_pylist()}


def test_answers_that_come_from_the_manifest(spark, scene, tables):
    name = tables["Mass"]
    query = spark.sql(f"SELECT min(tick), max(tick), count(*) FROM {name}")
    assert tuple(query.first()) == (-1, 4, len(scene.tables["Mass"]))
    snapshots = spark.sql(f"SELECT summary FROM {name}.snapshots").collect()
    totals = [int(snapshot.summary["total-records"]) for snapshot in snapshots]
    assert max(totals) == len(scene.tables["Mass"])


def test_a_table_in_a_bucket(spark, scene, tables, minio):  # noqa: F811
    subprocess.run(
        [BUILD / "tickwood", "--data", scene.data, "publish", "s3://runs/spark"], check=True
    )
    table = "runs/spark/archetypes/" + tables["Arrays,Lists,Scalars"].split(".")[-1]
    with minio.files.open_input_stream(f"{table}/metadata/version-hint.text") as hint:
        version = f"s3://{table}/metadata/v{int(hint.read())}.metadata.json"
    spark.sql(f"CALL mine.system.register_table('runs.scene', '{version}')")
    scene.assert_table("Arrays,Lists,Scalars", spark.table("mine.runs.scene").toArrow())


def test_an_incremental_read_gives_the_rows_of_the_later_snapshots(spark, scene, tables):
    name = tables["Mass"]
    snapshots = spark.sql(f"SELECT * FROM {name}.snapshots ORDER BY committed_at").collect()
    assert len(snapshots) > 1
    [first] = [snapshot.snapshot_id for snapshot in snapshots if snapshot.parent_id is None]
    before = spark.sql(f"SELECT * FROM {name} VERSION AS OF {first}").toArrow()
    since = spark.read.option("start-snapshot-id", first).table(name).toArrow()
    assert len(before) > 0 and len(since) > 0
    scene.assert_table("Mass", pa.concat_tables([before, since]))
