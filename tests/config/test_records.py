import pytest

from crawlhouse.config.functions import read_functions
from crawlhouse.config.loading import load_definition
from crawlhouse.errors import UserError
from crawlhouse.lake.head import stored_definition


def load(tmp_path, rule, more=""):
    path = tmp_path / "shop.yaml"
    path.write_text(f"name: shop\nseeds: [http://a.test/]\nextract:\n  records:\n    {rule}\n{more}")
    return load_definition(str(path))


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("p: {fields: {a: 'h1['}}", "line 5: extract.records.p.fields.a"),
        ("p: {each: 'a >', fields: {a: b}}", "extract.records.p.each"),
        ("p: {urls: '(', fields: {a: b}}", "should be a regular expression"),
        ("p: {fields: {a: {json: 'items.id'}}}", "should be a JSONPath"),
        ("p: {each: '$.a[', fields: {a: {json: $.a}}}", "should be a JSONPath"),
        ("p: {fields: {a: {data: price}}}", "should be a schema.org type and its keys"),
        ("p: {fields: {a: {css: b, type: money}}}", "fields.a.type"),
        ("p: {fields: {a: {css: b, atribute: c}}}", "Did you mean attribute?"),
        ("p: {feilds: {a: b}}", "Did you mean fields?"),
        ("p: {fields: {a: {css: b, data: Product.sku}}}", "only one of"),
        ("p: {fields: {a: {type: number}}}", "should give the field a one of"),
        ("p: {fields: {a: b, c: {json: $.c}}}", "should give the field a a `json` path"),
        ("p: {each: li, fields: {c: {json: $.c}}}", "as `each` is CSS"),
        ("p: {fields: {a: {json: $.a}}}", "add json or csv to `types`"),
        ("p: {fields: {'a\"; DROP': b}}", "should start with a letter"),
        ("'p q': {fields: {a: b}}", "should start with a letter"),
        ("p: {fields: {URL: b}}", "such as link"),
        ("p: {fields: {price: a, Price: b}}", "one name in SQL"),
        ("p: {locale: xx, fields: {a: b}}", "should be a language"),
        ("p: {}", "either `fields` or a `function`"),
        ("p: {function: 'os:system'}", "CRAWLHOUSE_FUNCTIONS"),
    ],
)
def test_a_bad_rule_is_refused_when_the_definition_is_read(tmp_path, rule, message):
    with pytest.raises(UserError) as refusal:
        load(tmp_path, rule)
    assert message in str(refusal.value)


def test_rules_come_back_from_the_log_as_they_were(tmp_path):
    rule = "p: {each: '$[*]', locale: en-GB, fields: {größe: {json: $.a, type: date}}}"
    definition = load(tmp_path, rule, "  types: [json]")
    assert stored_definition(definition.frozen(), strict=True).extract == definition.extract


@pytest.mark.parametrize(
    ("table", "column", "message"),
    [("records_q", "a", "no such rule"), ("records_p", "b", "should be a field"), ("records_p", "a", "holds text")],
)
def test_an_expectation_must_fit_the_records(tmp_path, table, column, message):
    expectation = (
        f"{{table: {table}, type: expect_column_min_to_be_between, arguments: {{column: {column}, min_value: 0}}}}"
    )
    with pytest.raises(UserError, match=message):
        load(tmp_path, "p: {fields: {a: b}}", f"quality: {{expectations: [{expectation}]}}")


def test_the_list_of_functions():
    assert read_functions(" a = m.n:f, b=m:g,") == {"a": "m.n:f", "b": "m:g"}
    for setting in ("m:f", "a=m.f", "a=m:f,a=m:g"):
        with pytest.raises(UserError, match="CRAWLHOUSE_FUNCTIONS"):
            read_functions(setting)
