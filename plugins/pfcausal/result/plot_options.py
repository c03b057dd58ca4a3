"""The display options of a plot."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field

from pfcausal.data.names import ColumnLookup
from pfcausal.errors import InputError
from pfcausal.result.classification import DEFAULT_MIN_PROBABILITY, validate_min_probability
from pfcausal.result.content import ResultContent
from pfcausal.validation import validate_number


@dataclass(frozen=True)
class PlotOptions:
    """The arguments of `Result.draw` of the same names, on the labels of the result's nodes."""

    labels: Mapping[Hashable, str] = field(default_factory=dict)
    size: tuple[float, float] | None = None
    highlight: frozenset[Hashable] = frozenset()
    min_probability: float = DEFAULT_MIN_PROBABILITY


def parse_plot_options(
    result: ResultContent, labels: object, size: object, highlight: object, min_probability: object
) -> PlotOptions:
    """Validate the arguments of `Result.draw`, and resolve the column names in them."""
    lookup = ColumnLookup(result.nodes)

    def get_node(name: Hashable, parameter: str) -> Hashable:
        return result.nodes[lookup.get_index(name, parameter)]

    labels = {} if labels is None else labels
    if not isinstance(labels, Mapping):
        raise InputError(f"labels must be a dict such as {{'wt': 'Weight'}}, not {labels!r}.")
    inches = None
    if size is not None:
        if not isinstance(size, tuple | list) or len(size) != 2:
            raise InputError(f"size must be (width, height) in inches, not {size!r}.")
        inches = (
            validate_number("The width in size", size[0]),
            validate_number("The height in size", size[1]),
        )
    names = [] if highlight is None else highlight
    names = [names] if isinstance(names, str) or not isinstance(names, Iterable) else names
    return PlotOptions(
        {get_node(name, "labels"): str(text) for name, text in labels.items()},
        inches,
        frozenset(get_node(name, "highlight") for name in names),
        validate_min_probability(min_probability),
    )
