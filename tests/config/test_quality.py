import pytest

from crawlhouse.config.definition import Definition
from crawlhouse.config.loading import load_definition, override
from crawlhouse.config.quality import QualitySettings
from crawlhouse.errors import UserError
from crawlhouse.stages.check.trends import measure_trends


@pytest.mark.parametrize(
    ("kind", "arguments", "complaint"),
    [
        ("unexpected_rows_expectation", {}, "should be one of"),
        ("expect_column_values_to_be_null", {"row_condition": "1"}, "row_condition"),
        ("expect_column_values_to_be_null", {"column": 'url" --'}, "one of those of documents"),
        ("expect_column_values_to_be_null", {"regex": "a"}, "takes no `regex`"),
        ("expect_column_values_to_be_between", {"column": "depth"}, "needs `min_value` or `max_value`"),
        ("expect_column_values_to_be_between", {"min_value": 1}, "holds text"),
        ("expect_column_values_to_be_between", {"min_value": 2, "max_value": 1}, "more than"),
        ("expect_column_values_to_be_between", {"min_value": {"$PARAMETER": "x"}}, "min_value"),
        ("expect_column_values_to_be_in_set", {"value_set": [False]}, "should hold text"),
        ("expect_column_values_to_match_regex", {"regex": "("}, "should be a pattern"),
        ("expect_column_values_to_match_regex", {"regex": "(?=a)"}, "look-around"),
    ],
)
def test_a_bad_expectation_is_refused_with_the_definition(kind, arguments, complaint):
    expectation = {"table": "documents", "type": kind, "arguments": {"column": "url", **arguments}}
    with pytest.raises(UserError, match=complaint):
        override(Definition(name="test", seeds=["http://127.0.0.1/"]), {"quality.expectations": [expectation]})


def exceeded(counts, history):
    return [
        each.finding.check for each in measure_trends(counts, history, QualitySettings()) if not each.finding.passed
    ]


def test_drift_needs_enough_rows_and_enough_history():
    usual = {"requests": 100, "errors": 5, "documents": 90, "duplicates": 0, "removed": 0}
    worse = usual | {"errors": 40}
    assert exceeded(worse, [usual] * 5) == ["the error rate has not drifted"]
    assert exceeded(worse, [worse] * 5) == []
    assert exceeded(worse, [usual] * 4) == []
    assert exceeded(worse, [usual | {"requests": 49}] * 5) == []
    assert exceeded(worse | {"requests": 49}, [usual] * 5) == []


def test_the_numbers_in_a_file_are_numbers(tmp_path):
    arguments = "{column: depth, min_value: 1, max_value: 2.5}"
    expectation = f"{{table: documents, type: expect_column_values_to_be_between, arguments: {arguments}}}"
    (tmp_path / "a.yaml").write_text(f"name: a\nseeds: http://a.test/\nquality: {{expectations: [{expectation}]}}")
    (read,) = load_definition(str(tmp_path / "a.yaml")).quality.expectations
    assert read.arguments.given() == {"column": "depth", "min_value": 1, "max_value": 2.5}
