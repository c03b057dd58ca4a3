import tomllib
from pathlib import Path

import pytest

from pfcausal import InputError
from pfcausal_bench.suite import SHIPPED_SUITES, load_suite, parse_suite

LATENT_CASE = {"source": "simulated", "graph": "ER", "nodes": 5, "edges": 5}


def test_each_name_has_one_definition_across_the_shipped_suites():
    definitions = {}
    for section in (section for name in SHIPPED_SUITES for section in load_suite(name).sections):
        for case in section.cases:
            assert definitions.setdefault(case.name, case.parameters) == case.parameters
        for method in section.methods:
            assert definitions.setdefault(method.name, method) == method
    assert {"quick", "pf-ges", "taborder", "speed"} <= set(SHIPPED_SUITES)


def test_example_suite_in_the_manual_is_valid():
    manual = (Path(__file__).parents[2] / "docs/benchmarks.md").read_text("utf-8")
    suite = parse_suite("manual", tomllib.loads(manual.split("```toml")[1].split("```")[0]))
    assert [case.settings["rows"] for case in suite.sections[0].cases] == [200, 1000]


@pytest.mark.parametrize(
    ("top_level", "section", "message"),
    [
        ({"tabels": 3}, {}, "No setting is named 'tabels'. Try 'tables'"),
        ({"tables": 0}, {}, "tables must be an integer, 1 or more"),
        ({"time_limit": "1h"}, {}, "time_limit must be a number"),
        ({"cases": {"custom": LATENT_CASE | {"latent": -1}}}, {}, "latent must be an integer"),
        ({}, {"methods": ["gesbic"]}, "Try 'ges-bic'"),
        ({}, {"methods": ["knn"]}, "not a method for structure"),
        ({}, {"methods": ["pc-tuned"]}, "needs `held_out`"),
        (
            {"methods": {"timed": {"method": "discover", "time_budget_from": "pc"}}},
            {"methods": ["timed"]},
            "No untuned method of this section is named 'pc'",
        ),
        ({}, {"pooled": {"All": ["SF*"]}}, "No case of this section"),
        ({}, {"pooled": {"ER(5,5)": ["*"]}}, "are names of cases"),
        ({}, {"metrics": ["sdh"]}, "No metric"),
        ({}, {"quoted": {"paper": {"shd": [1, 2]}}}, "must quote 1 values"),
        ({"cases": {"custom": {"source": "gp"}}}, {}, "case 'custom'.*nodes"),
        ({"cases": {"custom": {"source": "gp", "nodes": 3, "missing": 20}}}, {}, "fractions"),
        ({"cases": 3}, {}, "Suite 'custom'"),
    ],
)
def test_invalid_suite_is_rejected_with_the_location_and_the_cause(top_level, section, message):
    sections = [{"name": "one", "cases": ["ER(5,5)"], "methods": ["pc"]} | section]
    with pytest.raises(InputError, match=message):
        parse_suite("custom", top_level | {"sections": sections})
