import json
from dataclasses import replace
from xml.etree import ElementTree

import networkx as nx
import pandas as pd
import pytest
from matplotlib.patches import Circle, Polygon

from pfcausal import InputError, Result
from pfcausal.cli.main import main
from pfcausal.graph.marks import Mark
from pfcausal.result.pag import PAGEdge

MARKS = [["tail", "arrow"], ["circle", "arrow"], ["arrow", "arrow"], ["circle", "circle"]]


def get_marks(table):
    return table[["source_mark", "target_mark"]].to_numpy().tolist()


@pytest.fixture
def tested(result, edges):
    pairs = zip(edges, MARKS, strict=True)
    pag = tuple(PAGEdge(edge.source, edge.target, *map(Mark, marks)) for edge, marks in pairs)
    return replace(result, tested_pag=pag)


def test_the_table_has_plain_strings_and_survives_saving(tested, tmp_path):
    assert list(tested.pag) == ["source", "target", "source_mark", "target_mark"]
    assert repr(get_marks(tested.pag)) == repr(MARKS)
    tested.save(tmp_path / "r.json")
    assert Result.load(tmp_path / "r.json").pag.equals(tested.pag)
    assert list(replace(tested, tested_pag=()).pag) == list(tested.pag)


def test_an_untested_pag_has_only_the_marks_of_known_edges(tested, names):
    assert get_marks(tested.consensus.pag) == [["circle", "arrow"], *[["circle", "circle"]] * 2]
    required = replace(tested, settings={"knowledge": {"required": [[names[0], names[2]]]}})
    assert get_marks(required.consensus.pag)[0] == ["tail", "arrow"]
    assert "Untested" in tested.consensus.format_pag()
    assert "PAG" not in str(tested.consensus)


def test_version_1_has_an_untested_pag(samples_directory):
    result = Result.load(samples_directory / "result-1-full.json")
    is_known = result.edges.orientation == "known"
    assert list(result.pag.target_mark == "arrow") == list(is_known)
    assert set(result.pag.source_mark[~is_known]) == {"circle"}
    assert not json.loads(result.to_json())["pag_tested"]


def test_the_text_has_a_symbol_for_each_kind(tested, names):
    a, b, c, d, e, _ = names
    lines = tested.format_pag().splitlines()
    assert lines[1:5] == [f"  {a} --> {c}", f"  {b} o-> {c}", f"  {a} <-> {d}", f"  {d} o-o {e}"]
    assert lines[5] == "Excluded: id"


def test_the_default_text_mentions_the_pag_only_if_it_differs(tested, edges):
    known = replace(
        tested, edge_records=(edges[0], replace(edges[1], orientation="known"), *edges[2:])
    )
    assert "confirms 1 of 2 established edges and has 1 confounded pair." in str(known)
    agreeing = replace(tested, edge_records=tested.edge_records[:1])
    assert "PAG" not in str(replace(agreeing, tested_pag=tested.tested_pag[:1]))


@pytest.mark.parametrize(("suffix", "separator"), [("csv", ","), ("tsv", "\t")])
def test_the_table_file_is_escaped_and_replaceable(tested, tmp_path, suffix, separator):
    for _ in range(2):
        tested.save(tmp_path / f"r.pag.{suffix}")
    table = pd.read_csv(tmp_path / f"r.pag.{suffix}", sep=separator)
    assert (get_marks(table), table.target[0], table.tested.all()) == (MARKS, "'=1+1", True)


def test_dot_has_both_marks(tested, tmp_path):
    tested.save(tmp_path / "r.pag.dot")
    (graph,) = pytest.importorskip("pydot").graph_from_dot_file(tmp_path / "r.pag.dot", "utf-8")
    visible = [edge for edge in graph.get_edges() if edge.get("style") != "invis"]
    arrows = [json.loads(edge.get(key)) for edge in visible for key in ("arrowtail", "arrowhead")]
    assert arrows == ["none", "normal", "odot", "normal", "normal", "normal", "odot", "odot"]
    assert len(graph.get_edges()) == 7


def test_graphml_has_both_directions_of_an_edge_without_a_tail(tested, names, tmp_path):
    tested.save(tmp_path / "r.graphml", pag=True)
    graph = nx.read_graphml(tmp_path / "r.graphml")
    assert graph[names[2]][names[1]] == {"source_mark": "arrow", "target_mark": "circle"}
    assert graph.number_of_edges() == 7


def test_causal_learn_receives_the_marks(tested, names):
    a, b, c, d, e, _ = names
    expected = {f"{a} --> {c}", f"{b} o-> {c}", f"{a} <-> {d}", f"{d} o-o {e}"}
    assert set(map(str, tested.to_causallearn(pag=True).get_graph_edges())) == expected


def test_the_plot_has_every_mark_even_if_the_edges_form_a_cycle(tested, names, tmp_path):
    cycle = [PAGEdge(names[k], names[(k + 1) % 3], Mark.CIRCLE, Mark.ARROW) for k in range(3)]
    cyclic = replace(tested, tested_pag=(*cycle, tested.tested_pag[2]))
    shapes = list(map(type, cyclic.draw(pag=True).axes[0].patches))
    # The legend adds one circle and three arrowheads.
    assert (shapes.count(Circle), shapes.count(Polygon)) == (3 + 1, 5 + 3)
    tested.save(tmp_path / "r.pag.svg")
    texts = {each.text for each in ElementTree.parse(tmp_path / "r.pag.svg").findall(".//{*}text")}
    assert texts >= {*names, "bidirected: a latent confounder, and neither causes the other"}


def test_show_prints_and_writes_the_pag(tested, tmp_path, capsys):
    tested.save(tmp_path / "r.json")
    assert main(["show", str(tmp_path / "r.json"), "--pag", "-o", str(tmp_path / "r.csv")]) == 0
    assert capsys.readouterr().out == tested.format_pag() + "\n"
    assert get_marks(pd.read_csv(tmp_path / "r.csv")) == MARKS


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"source": "z"}, "`pag` names 'z'"),
        ({"target_mark": "tail"}, "invalid marks tail and tail"),
        ({"target_mark": "star"}, r"pag\[0\]\.target_mark"),
        ({"source": "<b>&amp;"}, "repeated"),
        ({"source": "=1+1"}, "self-loop"),
    ],
)
def test_a_malformed_pag_is_rejected_with_the_cause(tested, tmp_path, change, message):
    document = json.loads(tested.to_json())
    document["pag"][0].update(change)
    (tmp_path / "r.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=message):
        Result.load(tmp_path / "r.json")
