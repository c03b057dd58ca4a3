import numpy as np
import pandas as pd
import pytest

from pfcausal.cli.inputs import read_observations
from pfcausal.cli.main import main
from pfcausal.cli.parser import build_parser


@pytest.mark.parametrize("command", [["look"], ["discover"], ["order"], ["impute", "-o", "f.csv"]])
def test_every_command_takes_the_reading_options(tmp_path, command):
    text = "größe:1.106:-1:5,5\nb:7:8:-1\nc:1:1:1\nn:1:2:1\n"
    (tmp_path / "t.csv").write_text(text, encoding="cp1252")
    options = "--encoding cp1252 --separator : --decimal , --transpose --counts n"
    options += " --na-values -1 b=8 --columns größe,b"
    arguments = build_parser().parse_args([*command, str(tmp_path / "t.csv"), *options.split()])
    expected = [[1106, 7], [np.nan] * 2, [np.nan] * 2, [5.5, np.nan]]
    np.testing.assert_array_equal(read_observations(arguments).astype(float), expected)


@pytest.mark.parametrize(
    ("row", "row_count", "message"),
    [("1," * 2300, 9, r"limit of 2,000 columns"), ("1,2", 1_100_000, "limit of 1,000,000 rows")],
    ids=["columns", "rows"],
)
def test_text_past_a_limit_is_rejected_before_it_is_parsed(
    tmp_path, capsys, row, row_count, message
):
    (tmp_path / "t.csv").write_text(f"{row}\n" * row_count + '"unclosed')
    assert main(["look", str(tmp_path / "t.csv")]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("suffix", ["csv", "parquet", "stata"])
def test_wide_file_needs_a_selection(tmp_path, capsys, suffix):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(25, 2010))).add_prefix("v")
    path = str(tmp_path / f"t.{suffix.replace('stata', 'dta')}")
    getattr(table, f"to_{suffix}")(path)
    assert main(["look", path]) == 2
    assert "--columns" in capsys.readouterr().err
    assert main(["look", path, "--columns", "v1", "v509"]) == 0
