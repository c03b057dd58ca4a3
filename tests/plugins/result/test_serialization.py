import json
from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pfcausal import InputError, Result
from pfcausal.data.preprocessing import preprocess_table
from pfcausal.diagnostics.records import Diagnostic, DiagnosticCode
from pfcausal.result.edge import CAUSAL_STATISTICS, ORIENTATIONS, Edge
from pfcausal.result.pag import PAG_EDGE_KINDS, PAGEdge
from pfcausal.result.result import build_result, build_support_table
from pfcausal.result.serialization import format_json, parse_json


@st.composite
def generate_edges(draw, nodes):
    pairs = st.sampled_from(list(combinations(draw(st.permutations(nodes)), 2)))
    names = st.sampled_from(["evidence", "support", "direction_support", "effect", "weight"])
    probabilities = st.just({}) | st.floats(0, 1).map(
        lambda p: {"p_forward": p, "p_reverse": (1 - p) / 4, "p_neither": 3 * (1 - p) / 4}
    )
    statistics = st.builds(dict.__or__, st.dictionaries(names, st.floats(0, 1)), probabilities)
    contemporaneous_edges = [
        Edge(*pair, draw(st.sampled_from(ORIENTATIONS)), draw(statistics))
        for pair in draw(st.lists(pairs, unique=True))
    ]
    lagged_pairs = st.sampled_from(list(product(nodes, nodes, [1, 2, 12])))
    lagged_edges = [
        Edge(source, target, "known", draw(statistics), lag)
        for source, target, lag in draw(st.lists(lagged_pairs, unique=True))
    ]
    return (*contemporaneous_edges, *lagged_edges)


@st.composite
def generate_results(draw):
    labels = st.text() | st.integers()
    *nodes, excluded = draw(st.lists(labels, min_size=3, max_size=6, unique_by=str))
    diagnostics = [
        Diagnostic(DiagnosticCode.DUPLICATE_COLUMN, (excluded, nodes[0])),
        Diagnostic(DiagnosticCode.LATENT_CONFOUNDING, tuple(nodes[:2]), {"pair_count": 3}),
    ]
    frequencies = draw(st.none() | st.tuples(*[st.floats(0, 1)] * 3, st.integers(0, 3)))
    marks = st.sampled_from(list(PAG_EDGE_KINDS))
    pag = tuple(PAGEdge(*pair, *draw(marks)) for pair in combinations(nodes, 2))
    option_names = st.sampled_from(["seed", "model", "größe"])
    options = draw(st.dictionaries(option_names, st.none() | st.booleans() | labels))
    return Result(
        nodes=[*nodes, excluded],
        edge_records=draw(generate_edges(nodes)),
        rows=draw(st.integers(20, 10**6)),
        diagnostics=diagnostics,
        column_types={node: draw(st.sampled_from(["numeric", "nominal"])) for node in nodes},
        settings={"time": str(excluded), "max_lag": draw(st.sampled_from([None, 12])), **options},
        versions={"python": "3.11.7"},
        finished=draw(st.booleans()),
        tiers=draw(st.sampled_from([[], [nodes[:1], nodes[1:]]])),
        support=frequencies and build_support_table([(*nodes[:2], *frequencies)]),
        consensus_edges=frequencies and draw(generate_edges(nodes)),
        tested_pag=draw(st.sampled_from([None, (), pag])),
    )


@given(generate_results())
def test_every_field_survives_a_json_round_trip(result):
    expected, actual = dict(vars(result)), vars(parse_json(format_json(result)))
    expected_support, actual_support = expected.pop("support"), actual.pop("support")
    assert actual == expected
    assert expected_support is actual_support is None or expected_support.equals(actual_support)


def test_a_saved_result_loads_unchanged(result, edges, tmp_path):
    result.save(tmp_path / "r.json")
    loaded = Result.load(tmp_path / "r.json")
    assert (loaded.to_json(), str(loaded)) == (result.to_json(), str(result))
    assert loaded.edges.equals(result.edges)
    assert loaded.consensus.get_edges() == edges[:3]
    entries = json.loads(result.to_json())["edges"]
    assert [entry["directed"] for entry in entries] == [True, True, False, False]


def test_an_uncomputed_statistic_is_null(collider):
    table = preprocess_table(collider.to_numpy())
    result = build_result(table, [Edge(0, 2, "known", {"evidence": 9})], {})
    assert json.loads(result.to_json())["edges"] == [
        {"source": "0", "target": "2", "directed": True, "orientation": "known", "lag": 0}
        | {"source_mark": "tail", "target_mark": "arrow"}
        | {"evidence": 9, "support": None, "direction_support": None}
        | dict.fromkeys(CAUSAL_STATISTICS)
    ]


@pytest.mark.parametrize("name", ["result-1.json", "result-1-full.json"])
def test_version_1_loads_with_every_value(samples_directory, name):
    stored = json.loads((samples_directory / name).read_text())
    result = Result.load(samples_directory / name)
    migrated = json.loads(result.to_json())
    assert migrated["format_version"] == 2
    for key in stored.keys() - {
        "format_version",
        "edges",
        "consensus",
        "support",
        "types",
        "notes",
    }:
        assert migrated[key] == stored[key]
    for key in "edges", "consensus", "support":
        for entry, stored_entry in zip(migrated[key], stored[key], strict=True):
            assert entry.items() >= (stored_entry | {"lag": 0}).items()
    assert result.edges[list(CAUSAL_STATISTICS)].isna().all(axis=None)
    assert "No edge probabilities: the result was saved without them." in str(result)
    assert len(result.notes) == len(stored["notes"])
    assert result.types == {
        name: text.replace("set aside: ", "excluded: ") for name, text in stored["types"].items()
    }
    assert parse_json(result.to_json()).diagnostics == result.diagnostics


def test_version_1_notes_become_diagnostics(samples_directory):
    result = Result.load(samples_directory / "result-1-full.json")
    assert result.notes[0].startswith("Cells are missing in 10 of 500 rows")
    assert result.notes[1] == "Column 'id' is excluded: it numbers the rows."
    assert result.excluded_columns == ["id", "site", "dose_mg"]
    assert result.diagnostics[5] == Diagnostic(
        DiagnosticCode.AMBIGUOUS_PARENT, ("patient's dose", "größe", "dose")
    )
    assert result.diagnostics[-1] == Diagnostic(
        DiagnosticCode.LATENT_CONFOUNDING, ("item 7", "item 4"), {"pair_count": 5}
    )
    assert result.notes[-1] in str(result)


@pytest.mark.parametrize(
    ("text", "message"),
    [("[1]", "not a result"), ("a,b", "not a result"), ('{"format_version": 3}', "later release")],
)
def test_another_file_is_rejected(tmp_path, text, message):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(InputError, match=message):
        Result.load(tmp_path / "r.json")


def set_edge_key(key, value):
    return lambda document: document["edges"][0].update({key: value})


def append_reversed_edge(document):
    edge = document["edges"][0]
    document["edges"].append(edge | {"source": edge["target"], "target": edge["source"]})


@pytest.mark.parametrize("format_version", [1, 2])
@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda document: document.update(finished="false"), "finished"),
        (lambda document: document.update(format_version="1"), "format_version"),
        (lambda document: document.update(notes="text"), "notes"),
        (lambda document: document.update(settings=None), "settings"),
        (lambda document: document.update(tiers=[["z"]]), "`tiers` names 'z'"),
        (lambda document: document.pop("rows"), "missing required field `rows`"),
        (lambda document: document["types"].update(id=1), "types"),
        (lambda document: document["types"].pop("id"), "`types` lacks 'id'"),
        (lambda document: document["nodes"].append("id"), "repeats 'id'"),
        (lambda document: document["edges"].append(document["edges"][0]), "is repeated"),
        (lambda document: document["support"][0].update(forward="1"), r"support\[0\]\.forward"),
        (lambda document: document["support"][0].update(lag=-1), r"support\[0\]\.lag"),
        (lambda document: document["settings"].update(max_lag="2"), "max_lag"),
        (append_reversed_edge, "cycle"),
        (set_edge_key("source", "z"), "`edges` names 'z'"),
        (set_edge_key("evidence", "high"), r"edges\[0\]\.evidence"),
        (set_edge_key("support", 80), r"edges\[0\]\.support"),
        (set_edge_key("weight", [1]), "Expected `float`"),
        (set_edge_key("p_forward", 1.5), r"edges\[0\]\.p_forward"),
        (set_edge_key("p_forward", 0.5), "do not sum to 1"),
        (set_edge_key("orientation", "likely"), "'likely'"),
        (set_edge_key("directed", False), "contradicts its key `directed`"),
    ],
)
def test_a_malformed_result_is_rejected_with_the_cause(
    result, samples_directory, tmp_path, format_version, corrupt, message
):
    version_1_text = (samples_directory / "result-1.json").read_text()
    document = json.loads(version_1_text if format_version == 1 else result.to_json())
    corrupt(document)
    (tmp_path / "r.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=f"not a result.*{message}"):
        Result.load(tmp_path / "r.json")


@pytest.mark.parametrize("change", [{"code": "unknown"}, {"columns": []}, {"values": None}])
def test_a_malformed_diagnostic_is_rejected(result, tmp_path, change):
    document = json.loads(result.to_json())
    document["diagnostics"][0].update(change)
    (tmp_path / "r.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=r"not a result.*diagnostic"):
        Result.load(tmp_path / "r.json")
