"""The Matplotlib canvas that every plot uses. Units are points, and y increases downwards."""

import math
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, get_font_names
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from pfcausal.errors import InputError
from pfcausal.result.content import ResultContent
from pfcausal.result.edge import Edge
from pfcausal.result.edge_text import (
    describe_missing_probabilities,
    format_probability_label,
    select_legend_entries,
)
from pfcausal.result.export import EDGE_COLORS
from pfcausal.result.layout import Box, Point, compute_layout
from pfcausal.result.names import remove_control_characters
from pfcausal.result.pag import PAGEdge
from pfcausal.result.plot_options import PlotOptions
from pfcausal.result.text import UNFINISHED_MESSAGE

MAX_EDGES = 1000
ARROWHEAD_LENGTH = 7.5
UNDIRECTED_KINDS = ("open", "undecided")
_NODE_FONT_SIZE, _CAPTION_FONT_SIZE, _EDGE_FONT_SIZE = 10.0, 8.5, 6.5
_MAX_LINE_LENGTH = 22
_ANNOTATION_HEIGHT = 9.0
# The distance from the right end of an edge to its label, which leaves space for arrowheads.
_LABEL_OFFSET = 19.0
_MARGIN, _LINE_HEIGHT, _MIN_WIDTH = 14.0, 15.0, 330.0
_PRIMARY_COLOR, _SECONDARY_COLOR, _DEFAULT_FILL = "#202020", "#707070", "#f4f4f4"
_HIGHLIGHT_BORDER = {"edgecolor": "#8a1c9c", "linewidth": 2.4}
_TIER_FILLS = ("#dbe9f6", "#def0d9", "#fdf0c8", "#f9dfd7", "#e8def2", "#d5f0ee")
# Matplotlib's default font has no CJK glyphs.
_FALLBACK_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS")


def validate_edge_count(edge_count: int) -> None:
    """Raise `InputError` if `edge_count` exceeds `MAX_EDGES`."""
    if edge_count > MAX_EDGES:
        raise InputError(
            f"A plot holds up to {MAX_EDGES} edges, not {edge_count}. "
            "Save the graph as .graphml for a graph viewer."
        )


class GraphCanvas:
    """A figure to which each `draw_` method appends a section, from top to bottom.

    Args:
        result: the source of the nodes and the tiers.
        options: the display labels, the size and the highlighted nodes.
        annotations: a line of small text below the label of some nodes.
    """

    def __init__(
        self,
        result: ResultContent,
        options: PlotOptions,
        annotations: Mapping[Hashable, str] | None = None,
    ) -> None:
        self.figure = Figure(facecolor="white")
        self.figure.set_layout_engine("none")
        self.axes = self.figure.add_axes((0, 0, 1, 1))
        self.axes.set_axis_off()
        self.width, self.bottom = _MIN_WIDTH, 0.0
        self.tiers, self.excluded = result.tiers, set(result.excluded_columns)
        self.fills = {node: _get_tier_fill(k) for k, tier in enumerate(self.tiers) for node in tier}
        fallbacks = sorted(set(_FALLBACK_FONTS).intersection(get_font_names()))
        self.fonts = ["DejaVu Sans", *fallbacks, "sans-serif"]
        self._result, self._annotations = result, annotations or {}
        self._options = options
        if not result.finished:
            self.draw_caption(UNFINISHED_MESSAGE, color="#b00020", weight="bold")

    def add_spacing(self) -> None:
        """Append an empty line."""
        self.bottom += _LINE_HEIGHT

    def draw_caption(self, text: str, left: float = 0, **style: Any) -> None:
        """Append a line of `text` that starts at x = `left`."""
        y = self.bottom + _LINE_HEIGHT / 2
        self._draw_text(left, y, text, _CAPTION_FONT_SIZE, ha="left", **style)
        scale = 1.16 if "weight" in style else 1
        self.width = max(self.width, left + scale * self._measure_text(text, _CAPTION_FONT_SIZE))
        self.bottom += _LINE_HEIGHT

    def draw_nodes(
        self, pairs: Sequence[tuple[Hashable, Hashable]], labels: Sequence[str] = ()
    ) -> list[list[Point]]:
        """Append the endpoints of the acyclic `pairs` in layers, and return each pair's route.

        Each route ends with a horizontal line that is long enough for any of `labels`.
        """
        if not pairs:
            return []
        endpoints = {node for pair in pairs for node in pair}
        nodes = [node for node in self._result.nodes if node in endpoints]
        index = {node: k for k, node in enumerate(nodes)}
        text_width = max(self._measure_text(text, _EDGE_FONT_SIZE) for text in ["", *labels])
        boxes, routes = compute_layout(
            [self.measure_node(node) for node in nodes],
            [(index[a], index[b]) for a, b in pairs],
            [[index[node] for node in tier if node in index] for tier in self.tiers],
            label_width=text_width + _LABEL_OFFSET + 2 if text_width else 14,
        )
        top = self.bottom + _LINE_HEIGHT
        for node, box in zip(nodes, boxes, strict=True):
            self._draw_node(node, Box(box.x, top + box.y, box.width, box.height))
        self.width = max(self.width, *(box.x + box.width / 2 for box in boxes))
        bottoms = [box.y + box.height / 2 for box in boxes]
        self.bottom = top + max(bottoms + [y for route in routes for _, y in route])
        return [[(x, top + y) for x, y in route] for route in routes]

    def draw_route(self, route: Sequence[Point], **style: Any) -> None:
        """Draw the line of an edge, without its marks."""
        self.axes.add_artist(PathPatch(_build_path(route), fill=False, **style))

    def draw_isolated_nodes(self, edges: Sequence[Edge | PAGEdge]) -> None:
        """Append the searched nodes that none of `edges` has, and then the excluded ones."""
        self.draw_node_rows("No edges", self._result.find_isolated_nodes(False, edges))
        self.draw_node_rows("Excluded", self._result.find_isolated_nodes(True, edges))

    def draw_node_rows(self, title: str, nodes: Sequence[Hashable]) -> None:
        """Append `title` and then `nodes` in rows, unless there are none."""
        if not nodes:
            return
        self.bottom += _LINE_HEIGHT / 2
        self.draw_caption(title, color=_SECONDARY_COLOR)
        sizes = [self.measure_node(node) for node in nodes]
        self.width = max(self.width, 1.5 * math.sqrt(sum(map(math.prod, sizes))))
        left, top = 0.0, self.bottom + 2
        for node, (width, height) in zip(nodes, sizes, strict=True):
            if left + width > self.width:
                left, top = 0.0, self.bottom + 6
            self._draw_node(node, Box(left + width / 2, top + height / 2, width, height))
            left, self.bottom = left + width + 8, max(self.bottom, top + height)

    def draw_legend_entry(self, text: str) -> list[Point]:
        """Append `text`, and return the route of a sample edge to its left."""
        y = self.bottom + _LINE_HEIGHT / 2
        self.draw_caption(text, left=42)
        return [(0, y), (34, y)]

    def draw_text_legend_entry(self, sample: str, text: str) -> None:
        """Append `text`, with the label `sample` to its left."""
        self._draw_text(17, self.bottom + _LINE_HEIGHT / 2, sample, _EDGE_FONT_SIZE)
        self.draw_caption(text, left=42)

    def draw_legend(self, edges: Sequence[Edge]) -> None:
        """Append a legend for the kinds of `edges`."""
        samples = {edge.kind: replace(edge, statistics={}) for edge in edges}
        for kind, description in select_legend_entries(
            edges, self._options.min_probability
        ).items():
            self.draw_edge(samples[kind], self.draw_legend_entry(f"{kind}: {description}"))

    def draw_probability_legend(self, edges: Sequence[Edge]) -> None:
        """Append a legend for the probabilities of `edges`, or the reason why there are none."""
        if any(map(format_probability_label, edges)):
            caption = "probability of a causal effect in the likelier direction (its sign)"
            self.draw_text_legend_entry("0.97 (+)", caption)
        for line in describe_missing_probabilities(self._result):
            self.draw_caption(remove_control_characters(line), color=_SECONDARY_COLOR)

    def draw_support_legend(self, edges: Sequence[Edge]) -> None:
        """Append a legend for the labels from `format_support_label`, if `edges` have any."""
        if has_support(edges):
            caption = "selection frequency (%) of the adjacency (also line width) / the direction"
            self.draw_text_legend_entry("90/60", caption)

    def draw_tier_legend(self) -> None:
        """Append the fill color of each tier."""
        for k in range(len(self.tiers)):
            row, column = divmod(k, 8)
            box = Box(18 + 42 * column, self.bottom + _LINE_HEIGHT * (0.7 + 1.2 * row), 36, 14)
            self._draw_box(box, facecolor=_get_tier_fill(k), edgecolor=_SECONDARY_COLOR, lw=0.8)
            self._draw_text(box.x, box.y, f"tier {k + 1}", _CAPTION_FONT_SIZE - 1)
        self.bottom += 1.2 * _LINE_HEIGHT * math.ceil(len(self.tiers) / 8)

    def finalize_figure(self) -> Figure:
        """Resize the figure to its content, or scale that to the requested size. Return it."""
        content_size = np.array([self.width, self.bottom]) + 2 * _MARGIN
        size = content_size if self._options.size is None else 72 * np.array(self._options.size)
        scale = min(size / content_size)
        x_margin, y_margin = _MARGIN + (size / scale - content_size) / 2
        self.axes.set_xlim(-x_margin, self.width + x_margin)
        self.axes.set_ylim(self.bottom + y_margin, -y_margin)
        self.figure.set_size_inches(*size / 72)
        # Fonts and line widths are in points, so they do not follow the limits of the axes.
        for text in self.axes.texts:
            text.set_fontsize(scale * float(text.get_fontsize()))
        for patch in self.axes.patches:
            patch.set_linewidth(scale * patch.get_linewidth())
        return self.figure

    def get_label(self, node: Hashable) -> Hashable:
        """Return the display label of `node`."""
        return self._options.labels.get(node, node)

    def get_border(self, node: Hashable, color: str) -> dict[str, Any]:
        """Return the style of the border of `node`, which has `color` unless it is highlighted."""
        is_highlighted = node in self._options.highlight
        return _HIGHLIGHT_BORDER if is_highlighted else {"edgecolor": color, "linewidth": 0.8}

    def get_fill(self, node: Hashable) -> str:
        """Return the fill color of `node`, which is that of its tier."""
        return self.fills.get(node, _DEFAULT_FILL)

    def draw_label(self, x: float, y: float, label: Hashable, **style: Any) -> None:
        """Draw the wrapped `label` of a node at (`x`, `y`)."""
        self._draw_text(x, y, "\n".join(_wrap_label(label)), _NODE_FONT_SIZE, **style)

    def _draw_node(self, node: Hashable, box: Box) -> None:
        color, y = _SECONDARY_COLOR if node in self.excluded else _PRIMARY_COLOR, box.y
        if node in self.excluded:
            self._draw_box(box, facecolor="white", linestyle=":", **self.get_border(node, color))
        else:
            self._draw_box(box, facecolor=self.get_fill(node), **self.get_border(node, color))
        if text := self._annotations.get(node):
            y -= _ANNOTATION_HEIGHT / 2
            annotation_y = box.y + (self.measure_node(node)[1] - _ANNOTATION_HEIGHT) / 2 - 3
            self._draw_text(box.x, annotation_y, text, _EDGE_FONT_SIZE, color=EDGE_COLORS["lagged"])
        self.draw_label(box.x, y, self.get_label(node), color=color)

    def draw_edge(
        self, edge: Edge, route: Sequence[Point], label: str = "", is_reversed: bool = False
    ) -> None:
        """Draw `edge` along `route`, from right to left if `is_reversed`, and else rightwards."""
        points = list(route[::-1] if is_reversed else route)
        tip_x, tip_y = points[-1]
        if is_reversed:
            # The leftmost horizontal line can be shorter than the arrowhead.
            points[-1] = tip_x + ARROWHEAD_LENGTH, tip_y
            points[-2] = max(points[-2:])
        else:
            points[-1] = tip_x - ARROWHEAD_LENGTH, tip_y
        self.draw_arrow(edge, _build_path(points), (tip_x, tip_y))
        if label:
            right, y = route[-1]
            self.draw_edge_label(edge, (right - _LABEL_OFFSET, y), label, ha="right")

    def draw_edge_label(self, edge: Edge, position: Point, label: str, **style: Any) -> None:
        """Draw `label` in the color of `edge`, on a background that hides its line."""
        background = {"facecolor": "white", "edgecolor": "none", "pad": 0.6}
        style |= {"color": EDGE_COLORS[edge.kind], "bbox": background}
        # A hyphen is too short to tell from the line at this size.
        self._draw_text(
            *position, label.replace("(-)", "(\N{MINUS SIGN})"), _EDGE_FONT_SIZE, **style
        )

    def draw_arrow(self, edge: Edge, shaft: Path, tip: Point, opacity: float = 1) -> None:
        """Draw `shaft` and the arrowheads from its end to `tip`, styled by kind and support."""
        color, support = EDGE_COLORS[edge.kind], edge.statistics.get("support")
        direction = np.subtract(tip, np.asarray(shaft.vertices)[-1])
        direction /= np.linalg.norm(direction)
        offsets = [0, 4.5] if edge.kind == "known" else [0]
        if edge.kind in UNDIRECTED_KINDS:
            offsets = []
            shaft = _extend_path(shaft, tip)
        width = 1.3 if support is None else 0.4 + 1.6 * support**2
        is_tentative = edge.kind in ("leaning", "preferred")
        dashes = (0, (3.5, 2)) if is_tentative else "-"
        self.axes.add_artist(
            PathPatch(shaft, fill=False, color=color, lw=width, ls=dashes, alpha=opacity)
        )
        # Arrowheads differ in number and fill, so that a grayscale print loses nothing.
        half_base = 3.3 * direction[::-1] * [1, -1]
        for offset in offsets:
            apex = np.subtract(tip, offset * direction)
            base = apex - ARROWHEAD_LENGTH * direction
            corners = [apex, base + half_base, base - half_base]
            fill = "white" if is_tentative else color
            self.axes.add_artist(Polygon(corners, fc=fill, ec=color, lw=0.8, alpha=opacity))

    def _draw_box(self, box: Box, **style: Any) -> None:
        corner = box.x - box.width / 2, box.y - box.height / 2
        shape = "round,pad=0,rounding_size=2.5"
        self.axes.add_artist(
            FancyBboxPatch(corner, box.width, box.height, shape, zorder=2, **style)
        )

    def _draw_text(self, x: float, y: float, text: str, font_size: float, **style: Any) -> None:
        defaults = {"ha": "center", "va": "center", "color": _PRIMARY_COLOR, "family": self.fonts}
        style = defaults | style
        self.axes.text(x, y, text, size=font_size, parse_math=False, usetex=False, **style)

    def measure_node(self, node: Hashable) -> Point:
        """Return the minimum width and height of the box of `node`."""
        lines = _wrap_label(self.get_label(node))
        width = max(self._measure_text(line, _NODE_FONT_SIZE) for line in lines)
        height = 1.25 * _NODE_FONT_SIZE * len(lines)
        if text := self._annotations.get(node):
            width = max(width, self._measure_text(text, _EDGE_FONT_SIZE))
            height += _ANNOTATION_HEIGHT
        return max(width + 14, 26), height + 9

    def _measure_text(self, text: str, font_size: float) -> float:
        font = FontProperties(family=self.fonts, size=font_size)
        return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


def format_support_label(edge: Edge) -> str:
    """Return the selection frequencies of `edge` in percent, such as "90/60", or else ""."""
    names = ["support"] if edge.kind in UNDIRECTED_KINDS else ["support", "direction_support"]
    return "/".join(
        f"{100 * edge.statistics[name]:.0f}" for name in names if name in edge.statistics
    )


def has_support(edges: Sequence[Edge]) -> bool:
    """Return whether any of `edges` has a selection frequency."""
    return any("support" in edge.statistics for edge in edges)


def _get_tier_fill(tier_index: int) -> str:
    return _TIER_FILLS[tier_index % len(_TIER_FILLS)]


def _wrap_label(label: Hashable) -> list[str]:
    """Split `label` into lines, after spaces, hyphens or underscores where possible."""
    lines, text = [""], remove_control_characters(label)
    for word in re.findall(rf"[^ _-]{{1,{_MAX_LINE_LENGTH}}}[ _-]?|[ _-]", text):
        if lines[-1] and len((lines[-1] + word).rstrip()) > _MAX_LINE_LENGTH:
            lines.append("")
        lines[-1] += word
    return [line.strip() for line in lines]


def _extend_path(path: Path, point: Point) -> Path:
    codes = None if path.codes is None else np.append(path.codes, Path.LINETO)
    return Path(np.vstack([path.vertices, point]), codes)


def _build_path(route: Sequence[Point]) -> Path:
    """Join the horizontal lines of `route` by Bézier curves with horizontal tangents."""
    points, codes = list(route[:2]), [Path.MOVETO, Path.LINETO]
    for start, end in zip(route[2::2], route[3::2], strict=True):
        middle = (points[-1][0] + start[0]) / 2
        points += [(middle, points[-1][1]), (middle, start[1]), start, end]
        codes += [Path.CURVE4] * 3 + [Path.LINETO]
    return Path(points, codes)
