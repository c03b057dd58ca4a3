from dataclasses import replace
from itertools import combinations, pairwise
from xml.etree import ElementTree

import numpy as np
import pytest

from pfcausal import InputError
from pfcausal.result.layering import order_layers
from pfcausal.result.layout import compute_layout


def test_the_svg_has_names_support_and_a_legend_as_text(result, names, tmp_path):
    result.save(tmp_path / "r.svg")
    texts = {each.text for each in ElementTree.parse(tmp_path / "r.svg").findall(".//{*}text")}
    assert texts >= {*names, "100/100", "tier 2", "open: adjacent, direction not established"}
    assert result._repr_svg_().encode() == (tmp_path / "r.svg").read_bytes()


@pytest.mark.parametrize("graph", ["cpdag", "pag", "summary", "window"])
def test_labels_and_highlights_apply_to_each_graph(time_series_result, graph):
    figure = time_series_result.draw(graph=graph, labels={"rain": "$Rain_{$"}, highlight="rain")
    (axes,) = figure.axes
    positions = {text.get_text(): text.get_position() for text in axes.texts}
    assert "rain" not in positions
    highlighted = [patch for patch in axes.patches if patch.get_linewidth() > 2]
    assert len(highlighted) == (4 if graph == "window" else 1)
    label_y = axes.transData.transform(positions["$Rain_{$"])[1]
    assert all(patch.get_window_extent().containsy(label_y) for patch in highlighted)
    figure.draw_without_rendering()


@pytest.mark.parametrize("size", [(3, 6), (20, 8)])
def test_a_size_scales_the_fonts_with_the_layout(result, size):
    def measure_fonts(figure):
        (axes,) = figure.axes
        x_scale, y_scale = np.abs(axes.transData.get_matrix().diagonal()[:2])
        assert x_scale == pytest.approx(y_scale)
        assert max(axes.get_xlim()[0], axes.get_ylim()[1]) < 0
        return [text.get_fontsize() / x_scale for text in axes.texts]

    figure = result.draw(size=size)
    assert tuple(figure.get_size_inches()) == pytest.approx(size)
    assert measure_fonts(figure) == pytest.approx(measure_fonts(result.draw()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": {"rian": "Rain"}}, "labels names 'rian'.*Did you mean 'rain'"),
        ({"labels": ["Rain"]}, "labels must be a dict"),
        ({"highlight": ["rain", "snow"]}, "highlight names 'snow'"),
        ({"min_probability": 0.5}, "min_probability must be above 0.5 and at most 1, not 0.5"),
        ({"min_probability": "0.9"}, "min_probability must be"),
        ({"size": 5}, r"size must be \(width, height\)"),
        ({"size": (5, 0)}, "height in size must be a number above 0"),
    ],
)
def test_invalid_plot_options_are_rejected(time_series_result, options, message):
    with pytest.raises(InputError, match=message):
        time_series_result.draw(**options)


def test_an_empty_graph_is_plotted(result, tmp_path):
    replace(result, edge_records=()).save(tmp_path / "r.png")
    assert (tmp_path / "r.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("node_count", "edge_count"), [(2, 1), (5, 10), (20, 40), (50, 90)])
def test_no_edge_or_box_intersects_another_box(node_count, edge_count):
    rng = np.random.default_rng(node_count)
    pairs = rng.permutation(list(combinations(range(node_count), 2)))
    edges = list(map(tuple, pairs[:edge_count]))
    tiers = [range(node_count // 2), range(node_count // 2, node_count)]
    boxes, routes = compute_layout(rng.uniform(20, 120, (node_count, 2)).tolist(), edges, tiers, 40)
    assert max(boxes[k].x for k in tiers[0]) < min(boxes[k].x for k in tiers[1])
    centers = np.array([(box.x, box.y) for box in boxes])
    half_sizes = np.array([(box.width, box.height) for box in boxes]) / 2

    def count_intersections(center, half_size):
        return (np.abs(centers - center) < half_sizes + half_size - 1e-6).all(1).sum()

    assert set(map(count_intersections, centers, half_sizes)) == {1}
    # A curve lies within the bounding box of its two endpoints.
    for start, end in (pair for route in routes for pair in pairwise(np.array(route))):
        assert start[0] <= end[0] + 1e-6
        assert not count_intersections((start + end) / 2, np.abs(end - start) / 2)


def test_parallel_edges_have_separate_routes():
    _, routes = compute_layout([(30, 20)] * 3, [(0, 1), (0, 1), (1, 2), (0, 2), (0, 2)], [], 14)
    assert len({route[0] for route in routes}) == len({route[-1] for route in routes}) == 5


def test_a_shuffled_tree_has_no_crossings():
    labels = np.random.default_rng(0).permutation(31).tolist()
    depths = [(labels.index(node) + 1).bit_length() - 1 for node in range(31)]
    parents = {labels[k]: labels[(k - 1) // 2] for k in range(1, 31)}
    for left, right in pairwise(order_layers(depths, [(a, b) for b, a in parents.items()])):
        parent_indices = [left.index(parents[node]) for node in right]
        assert parent_indices == sorted(parent_indices)
