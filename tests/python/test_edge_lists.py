"""Networks that are generated or read from files, against networkx."""

import io
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from package import tw

pytestmark = pytest.mark.optimised

FIELDS = {"weight": {"type": "f64", "default": 1}, "kind": "text"}


def town(*spawn, directed=False, people=5):
    return {
        "components": {"Person": {"id": "i32", "name": "text"}, "New": {}},
        "networks": {"Contact": {"directed": directed, "fields": FIELDS}},
        "spawn": [{"count": people, "do": "person.id = index"}, *spawn],
    }


def links_of(world, key="id"):
    """Each link as the keys of its ends, and then its data."""
    keys = {row["entity_id"]: row[f"person__{key}"] for row in world.query("Person").rows()}
    return [
        (
            keys[row["twlink__source"]],
            keys[row["twlink__target"]],
            row["contact__weight"],
            row["contact__kind"],
        )
        for row in world.query("TwLink", "Contact").rows()
    ]


def generated(people, seed, directed=False, **generator):
    item = {"network": "Contact", "among": "Person", **generator}
    links = links_of(tw.World(town(item, directed=directed, people=people), seed=seed))
    graph = nx.empty_graph(people, nx.DiGraph if directed else nx.Graph)
    graph.add_edges_from(link[:2] for link in links)
    assert graph.number_of_edges() == len(links) and nx.number_of_selfloops(graph) == 0
    return graph


def traits(graph):
    degrees = np.array([degree for _, degree in graph.degree])
    first, last = degrees[:10].mean(), degrees[-10:].mean()
    return [degrees.mean(), degrees.std(), degrees.max(), first, last, nx.transitivity(graph)]


@pytest.mark.parametrize(
    ("generator", "peer"),
    [
        ({"random": {"chance": 0.06}}, lambda seed: nx.gnp_random_graph(60, 0.06, seed)),
        (
            {"random": {"degree": 3}, "directed": True},
            lambda seed: nx.gnp_random_graph(60, 3 / 59, seed, directed=True),
        ),
        (
            {"small_world": {"degree": 4, "rewire": 0.2}},
            lambda seed: nx.watts_strogatz_graph(60, 4, 0.2, seed),
        ),
        ({"scale_free": {"links": 2}}, lambda seed: nx.barabasi_albert_graph(60, 2, seed)),
    ],
)
def test_generators_agree_with_networkx(generator, peer):
    seeds = range(60)
    ours = np.array([traits(generated(60, seed, **generator)) for seed in seeds])
    theirs = np.array([traits(peer(seed)) for seed in seeds])
    error = np.sqrt((ours.var(axis=0) + theirs.var(axis=0)) / len(seeds))
    assert (abs(ours.mean(axis=0) - theirs.mean(axis=0)) <= 4 * error + 1e-9).all()


def test_generators_at_their_extremes():
    assert generated(7, 0, random={"chance": 1}).number_of_edges() == 21
    assert generated(7, 0, directed=True, random={"degree": 6}).number_of_edges() == 42
    assert generated(7, 0, random={"chance": 1e-320}).number_of_edges() == 0
    assert generated(7, 0, small_world={"degree": 6, "rewire": 1}).number_of_edges() == 21
    assert generated(8, 0, small_world={"degree": 6, "rewire": 1}).number_of_edges() == 24
    ring = generated(9, 0, small_world={"degree": 4, "rewire": 0})
    assert nx.utils.graphs_equal(ring, nx.circulant_graph(9, [1, 2]))
    assert generated(0, 0, scale_free={"links": 0}).number_of_edges() == 0
    twice = [{"network": "Contact", "among": "person.id < 4", "random": {"chance": 1}}] * 2
    assert len(links_of(tw.World(town(*twice)))) == 6


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ({"network": "Contakt", "random": {"degree": 1}}, 'network "Contakt"'),
        ({}, 'give one of "random", "small_world"'),
        ({"random": {"degree": 5}}, "random: degree: 5 is not from 0 to 4"),
        ({"random": {"chance": "nan"}}, "nan is not from 0"),
        ({"small_world": {"degree": 3, "rewire": 0}}, "3 is not even"),
        ({"small_world": {"degree": 2}}, '"rewire" is missing'),
        ({"scale_free": {"links": 1.5}}, "1.5 is not a whole number"),
    ],
)
def test_bad_generators_are_refused(item, message):
    with pytest.raises(tw.Error, match=f"spawn.1.*{re.escape(message)}"):
        tw.World(town({"network": "Contact", "among": "Person", **item}))


def test_too_many_links_are_refused_at_once():
    item = {"network": "Contact", "among": "Person", "random": {"chance": 1}}
    with pytest.raises(tw.Error, match="199990000 links, past the limit"):
        tw.World(town(item, people=20000))


@pytest.fixture
def read(tmp_path):
    def read(world, text, key="person.id", **options):
        (tmp_path / "edges").write_bytes(text if isinstance(text, bytes) else text.encode())
        return world.import_table(tmp_path / "edges", network="Contact", key=key, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "source,target,weight\n0,1,2.5\n3,1,\n",
        "Contacts\r\n\r\nWeight;To;From\r\n2,5;1;0\r\n1;1;3\r\n",
        "\ufeff0 1 2.5\n\n3  1 1 \n",
        "0,1,2.5\n3,1,1",
        '# links from "A to B\n% Nodes: 1,234\n0\t1\t2.5\n# more\n3\t1\t1\n',
        "# Graph: x.txt\n# FromNodeId\tToNodeId\tweight\n0\t1\t2.5\n3\t1\t1\n",
        "# target source weight\n1\t0\t2.5\n1\t3\t1\n",
        "0 1 2.5 # the first\n3 1 1\n",
        "0 1 {'weight': 2.5}\n3 1 {}\n",
        "0 1 2.5\r\n3 1 1\r\n".encode("utf-16"),
    ],
)
def test_the_usual_forms_of_edge_lists(read, text):
    world = tw.World(town())
    read(world, text)
    assert links_of(world) == [(0, 1, 2.5, ""), (3, 1, 1, "")]


def test_what_networkx_and_pandas_write(read):
    graph = nx.les_miserables_graph()
    nx.set_edge_attributes(graph, "it is, {a} scene", "kind")
    expected = [(a, b, data["weight"], data["kind"]) for a, b, data in graph.edges(data=True)]
    file = io.BytesIO()
    nx.write_edgelist(graph, file)
    world = tw.World(town(people=0))
    report = read(world, file.getvalue(), "person.name", add_nodes=True)
    assert links_of(world, "name") == expected
    assert report["notes"] == ["Added 77 nodes for keys that no entity had."]

    world = tw.World(town(people=0))
    frame = nx.to_pandas_edgelist(graph)
    world.import_table(frame, "New", network="Contact", key="person.name", add_nodes=True)
    assert links_of(world, "name") == expected and world.count("Person", "New") == 77


def test_a_no_break_space_makes_no_second_node(read):
    world = tw.World(town(people=0))
    read(world, "from,to\nAnn Lee,Bo\nCy,Ann\u00a0Lee\n", "person.name", add_nodes=True)
    assert [link[:2] for link in links_of(world, "name")] == [("Ann Lee", "Bo"), ("Cy", "Ann Lee")]


def test_repeats_are_one_link_unless_directed(read):
    both = "0 1\n1 0\n2 2\n0 1\n"
    world = tw.World(town())
    assert read(world, both)["skipped_rows"] == 2 and read(world, both)["skipped_rows"] == 4
    assert [link[:2] for link in links_of(world)] == [(0, 1), (2, 2)]
    world = tw.World(town(directed=True))
    read(world, both)
    assert [link[:2] for link in links_of(world)] == [(0, 1), (1, 0), (2, 2)]


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("# c\n0 1\n\n1 7\n", {}, "row 4: no entity has 7 for its person__id"),
        ("0 1 2\n1 0 3\n", {}, "row 2: the two are linked already, with another weight"),
        ("source,target\n0,1\n2,\n", {}, "row 3, column 2 (target): the link's target is blank"),
        ("source,target\na,b\n", {"key": "person.name"}, 'row 2: no entity has "a"'),
        ("a,b\n0,1\n", {}, '"a" is not source, target or a field of Contact'),
        ("source,weight\n0,1\n", {}, "no column for each link's target"),
        ("0 1\n1 2 3\n", {}, "row 2, column 3"),
        ("0 1 1 a b\n", {}, "row 1, column 5: the value is under no header"),
        ("0 1 {}\n1 2 {'cost': 1}\n", {}, 'row 2: Contact has no field "cost"'),
        ("0 1 {'weight' 1}\n", {}, "row 1: expected attributes"),
        ("1 99\n", {"key": "entity_id"}, "row 1: entity 99 is not alive"),
        ("a b\nb c\n", {"key": "person.name", "add_nodes": True}, "may be a link or a header"),
        ("a b\nfrom to\nb c\n", {"key": "person.name"}, "row 2 looks like a header"),
        ("0 9\n9 x\n", {"add_nodes": True}, "row 2, column 2"),
        ("# nothing\n", {}, "the edge list has no rows"),
        ("0 1\n", {"key": "contact.weight"}, "must be an integer or text"),
    ],
)
def test_a_bad_edge_list_changes_nothing(read, text, options, message, dry_run):
    world = tw.World(town())
    before = world.hash
    with pytest.raises(tw.Error, match=re.escape(message)):
        read(world, text, dry_run=dry_run, **options)
    assert world.hash == before


def test_a_key_that_two_have_is_refused_where_it_is_used():
    world = tw.World(town({"count": 1, "do": "person.id = 3"}))
    edges = pd.DataFrame({"source": [0, 1], "target": [1, 3]})
    with pytest.raises(tw.Error, match="row 2: entities 4 and 6 both have 3 for their person__id"):
        world.import_table(edges, network="Contact", key="person.id")
    world.import_table(edges[:1], network="Contact", key="person.id")
    assert len(links_of(world)) == 1


MODEL_WITH_FILES = """
components: {Person: {name: text, age: i32}}
networks: {Knows: {fields: {years: i32}}}
spawn:
  - {file: people.csv, map: {who: person.name}}
  - {network: Knows, file: knows.csv, key: person.name, add_nodes: true}
metrics: {people: count(), years: sum(knows.years), ages: sum(knows.source.person.age)}
"""


def test_a_model_makes_its_nodes_and_links_from_files(cli):
    (cli.folder / "town.yaml").write_text(MODEL_WITH_FILES)
    (cli.folder / "people.csv").write_text("who,age\nAnn Lee,30\nBo,4\n")
    (cli.folder / "knows.csv").write_text("from,to,years\nAnn Lee,Bo,4\nBo,Cy,1\n")
    (cli.folder / "more.txt").write_text("Ann Lee\tCy\t10\n")
    cli("world", "create", "town", "--model", "town.yaml")
    (cli.folder / "again.json").write_text(cli("world", "model", "town"))
    (cli.folder / "knows.csv").write_text("from,to,years\nAnn Lee,,4\n")
    assert "knows.csv: row 2, column 2" in cli.fails("world", "create", "x", "--model", "town.yaml")
    cli("world", "create", "again", "--model", "again.json")
    cli("import", "again", "more.txt", "--network", "Knows", "--key", "person.name")
    cli("step", "again")
    assert cli.rows("metrics", "again")[-1] == {"tick": 0, "people": 3, "years": 15, "ages": 64}


def test_a_model_file_is_advised_in_its_own_keys(tmp_path):
    def start(keys):
        (tmp_path / "ties.yaml").write_text(
            "components: {P: {id: i32}}\n"
            "networks: {Tie: {fields: {age: i32, weight: f64}}}\n"
            f"spawn: {{network: Tie, file: ties.txt, key: p.id, {keys}}}\n"
        )
        return tw.World(tmp_path / "ties.yaml")

    (tmp_path / "ties.txt").write_text("0 1 4\n1 2 5\n")
    advice = 'column 3 has no header, and may be age or weight; name it, as in map: {"column3": "w'
    with pytest.raises(tw.InvalidError, match=re.escape(advice)):
        start("add_nodes: true")
    with pytest.raises(tw.InvalidError, match="; add_nodes: true makes"):
        start("map: {column3: weight}")
    world = start("add_nodes: true, map: {column3: weight}")
    assert world.evaluate("sum(tie.weight) == 9 and sum(tie.age) == 0")
