from dataclasses import replace

import pytest

from pfcausal.cli.main import main
from pfcausal.result.pag import PAG_EDGE_KINDS, PAGEdge


def test_the_command_writes_escaped_names_without_the_excluded_columns(result, tmp_path):
    result.save(tmp_path / "r.json")
    assert main(["show", str(tmp_path / "r.json"), "-o", str(tmp_path / "r.dagitty")]) == 0
    # dagitty's only escapes are \" and a line continuation.
    a, b, c, d, e = '"$x_{$"', '"<b>&amp;"', '"=1+1"', r'"größe, \"net\""', '"back\\\\\n"'
    edges = [f"{a} -> {c}", f"{b} -- {c}", f"{a} -- {d}", f"{d} -- {e}"]
    expected = "\n".join(["pdag {", a, b, c, d, e, *edges, "}"])
    assert result.to_dagitty() == expected
    assert (tmp_path / "r.dagitty").read_text("utf-8") == f"{expected}\n"


def test_only_established_edges_are_directed_by_default(collider, build_graph_result):
    result = build_graph_result(collider, "a <- b, b ?> c, c ~> d")
    assert result.to_dagitty().splitlines()[-4:-1] == ['"b" -> "a"', '"b" -- "c"', '"c" -- "d"']
    assert result.to_dagitty(graph="cpdag").splitlines()[-4:-2] == ['"a" -> "b"', '"b" -> "c"']


def test_reserved_names_are_replaced(collider, build_graph_result):
    data = collider[["a", "b"]].set_axis(["graph", "node"], axis=1)
    result = build_graph_result(data, "graph => node")
    assert result.to_dagitty() == 'dag {\n"graph_"\n"node_"\n"graph_" -> "node_"\n}'
    with pytest.warns(UserWarning, match="Unfinished"):
        text = replace(result, finished=False).to_dagitty(pag=True)
    assert text.startswith("pag unfinished_untested {")


@pytest.mark.parametrize(("kind", "symbol"), list(enumerate(["->", "<->", "@->", "@-@"])))
def test_the_pag_keeps_its_marks(collider, build_graph_result, kind, symbol):
    marks = list(PAG_EDGE_KINDS)[kind]
    result = replace(build_graph_result(collider, ""), tested_pag=(PAGEdge("a", "b", *marks),))
    lines = result.to_dagitty(pag=True).splitlines()
    assert (lines[0], lines[-2]) == ("pag {", f'"a" {symbol} "b"')


def test_a_time_series_gives_its_window_graph(time_series_result):
    lines = time_series_result.to_dagitty().splitlines()
    assert {'"flow(t-3)" -> "level(t-1)"', '"level" -- "gate"'} < set(lines)
    assert '"day"' not in lines
    assert time_series_result.to_dagitty(graph="cpdag").startswith("pdag contemporaneous {")
