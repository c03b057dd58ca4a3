"""Migrate the JSON of earlier releases to the current format.

Version 1 stored diagnostics only as messages, so this module alone matches on their text.
"""

import re
from collections.abc import Hashable, Iterator
from typing import Any

from pfcausal.diagnostics.records import DiagnosticCode
from pfcausal.result.edge import CAUSAL_STATISTICS

_EXCLUDED_TYPE_PREFIX = "set aside: "
_EXCLUSION_NOTE = r"Column .+ is set aside: .+"
_AMBIGUOUS_PARENT_NOTE = r"The edge {label} -> {label} could as well come from {label}\."
_LATENT_CONFOUNDING_NOTE = (
    r"Hidden common causes are likely: (\d+) pairs without an edge stay dependent, most of all "
    r"{label} and {label}\. Expect false edges and turned arrows\."
)


def migrate_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Return the version-2 form of a parsed version-1 `document`."""
    consensus = document["consensus"]
    return document | {
        "format_version": 2,
        "edges": list(map(_migrate_edge, document["edges"])),
        "consensus": None if consensus is None else list(map(_migrate_edge, consensus)),
        "diagnostics": list(_migrate_notes(document)),
        # An untested PAG is derived from the edges on loading.
        "pag": [],
        "pag_tested": False,
    }


def _migrate_edge(entry: dict[str, Any]) -> dict[str, Any]:
    target_mark = "arrow" if entry["orientation"] in ("known", "compelled") else "tail"
    marks = {"source_mark": "tail", "target_mark": target_mark}
    return dict.fromkeys(CAUSAL_STATISTICS) | entry | marks | {"lag": 0}


def _migrate_notes(document: dict[str, Any]) -> Iterator[dict[str, Any]]:
    # The exclusions occur in the same order in `types` and in `notes`.
    exclusions = (
        _build_entry(
            DiagnosticCode.TEXT_EXCLUSION, [name], text=text.removeprefix(_EXCLUDED_TYPE_PREFIX)
        )
        for name, text in document["types"].items()
        if text.startswith(_EXCLUDED_TYPE_PREFIX)
    )
    # Notes hold the repr of a label. That of a number equals its name in `nodes`.
    names = {repr(name): name for name in document["nodes"]}
    label = f"({'|'.join(map(re.escape, names))}|.+?)"
    ambiguous_parent = re.compile(_AMBIGUOUS_PARENT_NOTE.format(label=label))
    latent_confounding = re.compile(_LATENT_CONFOUNDING_NOTE.format(label=label))
    for note in document["notes"]:
        if re.fullmatch(_EXCLUSION_NOTE, note) and (exclusion := next(exclusions, None)):
            yield exclusion
        elif match := ambiguous_parent.fullmatch(note):
            columns = [names.get(text, text) for text in match.groups()]
            yield _build_entry(DiagnosticCode.AMBIGUOUS_PARENT, columns)
        elif match := latent_confounding.fullmatch(note):
            columns = [names.get(text, text) for text in match.groups()[1:]]
            yield _build_entry(DiagnosticCode.LATENT_CONFOUNDING, columns, pair_count=int(match[1]))
        else:
            yield _build_entry(DiagnosticCode.TEXT_NOTE, [], text=note)
    yield from exclusions


def _build_entry(code: DiagnosticCode, columns: list[Any], **values: Hashable) -> dict[str, Any]:
    return {"code": code.value, "columns": columns, "values": values}
