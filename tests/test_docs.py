"""The documentation's examples run and give what it claims, and its links resolve."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import networkx as nx
import numpy as np
import pytest
from markdown_it import MarkdownIt

from pfcausal import Knowledge, Result
from pfcausal.result.classification import classify_edges

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
# The Python blocks of the first release's pages, unchanged.
RELEASED_PAGES = sorted(ROOT.glob("tests/samples/docs_v1/*.md"))
COLORS = ("red", "green", "blue")


def parse_page(path):
    return MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8"))


def read_examples(path):
    return [token.content for token in parse_page(path) if token.info == "python"]


def collect_examples():
    """Return a parameter set for each current page, and for each released page that differs."""
    current = {path.name: blocks for path in PAGES if (blocks := read_examples(path))}
    cases = [pytest.param(name, blocks, id=name) for name, blocks in current.items()]
    for path in RELEASED_PAGES:
        if (blocks := read_examples(path)) != current.get(path.name):
            cases.append(pytest.param(path.name, blocks, id=f"released-{path.name}"))
    return cases


def build_color_edges(sensor):
    return {(color, sensor) for color in COLORS}


def check_benchmarks(results, **_):
    row = results.set_index("method").loc["ges-bic"]
    assert (row["status"], row["shd"]) == ("ok", 0)


def check_dependent_rows(result, **_):
    edges = [(edge.source, edge.target, edge.lag) for edge in result.get_edges()]
    assert [edge for edge in edges if edge[0] != edge[1]] == [("rain", "river", 2)]


def check_discover(result, stable, score, **_):
    assert set(result.dag.edges) >= build_color_edges("ir_1")
    assert stable.edges["support"].between(0, 1).all()
    assert score.local_score(4, [0, 1, 2]) > score.local_score(4, [0]) > 0


def check_hosts(adjacency, graph, **_):
    assert np.argwhere(adjacency).tolist() == [[0, 3], [1, 3], [2, 3]]
    assert set(graph.edges) == build_color_edges("ir_1")


def check_independence(results, **_):
    assert results[0].p_value < 0.001
    assert results[1].p_value > 0.01


def check_knowledge(result, output, **_):
    assert {("red", "current"), ("pol_1", "angle_1")} <= set(result.dag.edges)
    assert re.search(r"dose .. response .* compelled", output)


def check_methods(graph, **_):
    assert np.argwhere(graph).tolist() == [[0, 3], [1, 3], [2, 3]]


def check_models(result, **_):
    assert set(result.cpdag.edges) == build_color_edges("ir_1")


def check_outputs(result, output, figure=None, **_):
    # The released page has neither the explanations nor the figure.
    if figure:
        assert "the v-structure 'red' -> 'current' <- 'green'" in output
        assert "No edge joins 'red' and 'green'" in output
        assert tuple(figure.get_size_inches()) == pytest.approx((3.5, 2))
    assert Result.load("graph.json").to_json() == result.to_json()
    assert "<svg" in Path("graph.svg").read_text(encoding="utf-8")


def check_pag(output, **_):
    for edge in ("x o-> a", "a <-> b", "y o-> b"):
        assert edge in " ".join(output.split())


def check_readme(result, **_):
    assert set(result.cpdag.edges) == build_color_edges("current")


def check_taborder(learner, filled, table, mean, **_):
    assert set(learner.graph_.edges) == build_color_edges("ir_1")
    assert filled.notna().all(axis=None)
    assert np.abs(mean - table["ir_1"][:5]).mean() < 0.5 * table["ir_1"].std()


def check_time_series_tutorial(result, effect, output, **_):
    lagged_edges = {(edge.source, edge.target, edge.lag) for edge in result.get_edges() if edge.lag}
    assert lagged_edges == {("consumption", "investment", 1), ("unemployment", "unemployment", 1)}
    pairs = {frozenset(["unemployment", other]) for other in ("consumption", "investment")}
    assert set(map(frozenset, result.dag.edges)) == pairs
    assert result.settings["time"] == "date"
    assert re.search(r"Self-lags: unemployment\(t-1:.* 100%\)", output)
    assert "\n2 edges among 4 columns" in output
    assert "tail" not in set(result.pag["source_mark"])
    assert max(map(len, nx.simple_cycles(result.summary_graph))) == 3
    assert nx.is_directed_acyclic_graph(result.window_graph)
    assert "t-1" in Path("graph.window.svg").read_text(encoding="utf-8")
    assert effect.value == pytest.approx(3.2, abs=0.1)


def check_tutorial(**variables):
    # The released page analyses another table.
    (check_nhefs_tutorial if "nhefs" in variables else check_light_tunnel_tutorial)(**variables)


def check_nhefs_tutorial(unconstrained, result, demographics, table, model, output, **_):
    assert (len(table), table["wt82_71"].isna().sum()) == (1629, 63)
    targets = {edge.target for edge in classify_edges(unconstrained.get_edges()) if edge.directed}
    assert targets.isdisjoint(demographics)
    assert "qsmk -> wt82_71 (known)" in output
    assert len(model.get_common_causes()) == 9
    assert "Quitting adds 3.35 kg; unadjusted, 2.54 kg" in output
    assert table["age"].corr(table["qsmk"]) > 0 > table["age"].corr(table["wt82_71"])
    assert "Quit smoking" in Path("figure.svg").read_text(encoding="utf-8")
    assert result.format_methods() in output


def check_light_tunnel_tutorial(result, knowledge, table, effect, **_):
    assert set(result.cpdag.edges) == build_color_edges("ir_1") | {("pol_1", "angle_1")}
    assert Knowledge.read(ROOT / "examples" / "light_tunnel.toml") == knowledge
    slope = np.polyfit(table.red.astype(float), table.ir_1.astype(float), 1)[0]
    assert effect.value == pytest.approx(slope, rel=0.1)


@pytest.mark.parametrize(("page_name", "blocks"), collect_examples())
def test_examples_run_in_order(page_name, blocks, tmp_path, monkeypatch, capsys):
    """The function `check_PAGE` receives the examples' variables, and their printed `output`."""
    check_variables = globals()[f"check_{Path(page_name).stem.lower().replace('-', '_')}"]
    monkeypatch.chdir(tmp_path)
    variables = {}
    for block in blocks:
        exec(block, variables)
    check_variables(**variables, output=capsys.readouterr().out)


def test_all_released_examples_are_stored():
    assert sum(len(read_examples(path)) for path in RELEASED_PAGES) == 25


def list_anchors(path):
    """Return the anchors that GitHub derives from the headings in `path`."""
    tokens, counts, anchors = parse_page(path), Counter(), set()
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            text = "".join(child.content for child in tokens[index + 1].children)
            anchor = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            anchors.add(f"{anchor}-{counts[anchor]}" if counts[anchor] else anchor)
            counts[anchor] += 1
    return anchors


def find_broken_links(path):
    children = (child for token in parse_page(path) for child in token.children or ())
    links = [link for child in children if (link := child.attrGet("href") or child.attrGet("src"))]
    broken_links = []
    for link in links:
        url = urlsplit(link)
        if url.scheme:
            continue
        target = path.parent / unquote(url.path) if url.path else path
        anchor = unquote(url.fragment)
        if not target.exists() or (anchor and anchor not in list_anchors(target)):
            broken_links.append(link)
    return broken_links


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_relative_links_resolve(path):
    assert find_broken_links(path) == []


def test_broken_links_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `title`!\n\n[a](#a-title) [b](page.md#absent) ![c](absent.svg)")
    assert find_broken_links(page) == ["page.md#absent", "absent.svg"]


def test_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [path.name for path in ROOT.glob("docs/*.md") if f"docs/{path.name}" not in readme] == []
