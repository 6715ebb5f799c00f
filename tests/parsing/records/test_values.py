import pytest
from babel.numbers import format_decimal
from hypothesis import given
from hypothesis import strategies as st

from crawlhouse.config.records import FieldRule
from crawlhouse.parsing.records.values import Notation, convert, locale_of


def read(found, kind, language=None, *, stated=None, for_machines=False, **rule):
    notation = Notation("http://a.test/shop/", None, locale_of(stated, language), bool(stated), for_machines)
    return convert(found, FieldRule(css="p", type=kind, **rule), notation)


@pytest.mark.parametrize("language", [None, "en", "de", "fr", "ja"])
@pytest.mark.parametrize(
    ("text", "number"),
    [
        *((text, 1299.5) for text in ("$1,299.50", "1.299,50 €", "1 299,50 €", "1\u202f299,50 €", "CHF 1’299.50")),
        *((text, 1299.5) for text in ("USD1299.5", "Rs.1,299.50", "１，２９９．５０円", "١٬٢٩٩٫٥٠", "Now: 1299,5 zł!")),
        ("₹1,29,999", 129999),
        ("1.000.000", 1_000_000),
        ("12,- €", 12),
        ("$.99", 0.99),
        ("0,299", 0.299),
        ("It costs $5.", 5),
        ("(23 reviews)", 23),
        ("85 m2", 85),
        ("85 m²", 85),
        ("5 m", 5),
        ("20%", 20),
        ("1.5e3", 1500),
        ("$19.99 $19.99", 19.99),
        ("Price - $5", 5),
        ("SKU-12", 12),
        ("19€99", 19.99),
        ("(23)", 23),
        *((text, -5) for text in ("-R$ 5,00", "− 5", "5.00-", "5,00- €")),
        *(
            (text, None)
            for text in ("1,2 M€", "€1.2 M", "45 k€", "450 tys. zł", "Rp 150rb", "2 миллиона", "1,2 miljoen")
        ),
        *((text, None) for text in ("($1,234.50)", "(5.00)")),
        *((text, -5.5) for text in ("-5.5", "−5,5 °C", "-$5.50", "$-5.50", "-R$5,50", "-USD 5.50")),
        *((text, None) for text in ("ask us", "$10 – $20", "10-20", "4.5 out of 5", "12x5", "1,2,3", "12,34,5", "1½")),
        *(
            (text, None)
            for text in ("1.2k", "$3m", "3 million", "1,5 Mio. €", "3万円", "05.03.2024", "9" * 400, "1e999")
        ),
    ],
)
def test_a_number_that_is_clear_reads_the_same_in_every_language(text, number, language):
    assert read(text, "number", language) == number


@pytest.mark.parametrize(
    ("text", "options", "number"),
    [
        ("1,299", {}, None),
        ("1.299", {}, None),
        ("$1,299", {"language": "en"}, 1299),
        ("1.299 €", {"language": "de"}, 1299),
        ("1.299", {"language": "en"}, None),
        ("1,299 pesos", {"language": "es"}, None),
        ("1.299 €", {"language": "fr"}, 1299),
        ("2 tuhatta", {"language": "fi"}, None),
        ("1.299 €", {"language": "en"}, None),
        ("$1,299", {"language": "es"}, None),
        ("$1,299", {"language": "es-MX"}, 1299),
        ("1.299", {"language": "fr"}, None),
        ("1,299 €", {"stated": "de"}, 1.299),
        ("4.667", {"for_machines": True}, 4.667),
        ("4.667", {"for_machines": True, "language": "de"}, None),
        ("4.667", {"for_machines": True, "stated": "de"}, None),
    ],
)
def test_three_digits_after_a_separator_need_the_pages_language(text, options, number):
    assert read(text, "number", **options) == number


@given(
    st.decimals(-(10**9), 10**9, places=2).filter(lambda amount: amount % 1),  # 1,500 needs a locale
    st.sampled_from(["en_US", "de_DE", "fr_FR", "en_IN", "pt_BR", "pl_PL", "es_ES", "sv_SE", "ru_RU", "tr_TR"]),
    st.sampled_from(["${}", "{} €", "CHF {}", "{}"]),
)
def test_a_price_as_any_country_writes_it_is_read_exactly(amount, locale, currency):
    assert read(currency.format(format_decimal(amount, locale=locale)), "number") == float(amount)


@pytest.mark.parametrize(
    ("found", "integer"),
    [("1,299", 1299), ("7.0", 7), (7.0, 7), ("7.5", None), (2**63, None), (2**63 - 1, 2**63 - 1), (True, None)],
)
def test_an_integer_is_never_rounded(found, integer):
    assert read(found, "integer", "en") == integer


@pytest.mark.parametrize(
    ("text", "options", "day"),
    [
        ("5. März 2024", {"language": "de"}, "2024-03-05"),
        ("5. März 2024", {"language": "en"}, "2024-03-05"),
        ("Posted on March 5th, 2024 at 11 pm", {}, "2024-03-05"),
        ("2024-03-05T23:30:00-08:00", {}, "2024-03-05"),
        ("Tue, 05 Mar 2024 00:10:00 +0900", {}, "2024-03-05"),
        ("20240305", {}, "2024-03-05"),
        ("2024年3月5日", {}, "2024-03-05"),
        ("14 March 1879", {}, "1879-03-14"),
        ("25/03/2024", {}, "2024-03-25"),
        ("05.03.2024", {"language": "de"}, "2024-03-05"),
        ("05/03/2024", {"language": "en"}, None),
        ("05/03/2024", {"stated": "en_GB"}, "2024-03-05"),
        ("05/03/2024", {"stated": "en_US"}, "2024-05-03"),
        *((text, {}, None) for text in ("yesterday", "March 2024", "5 March", "31 February 2024", "1709596800")),
        *((text, {}, None) for text in ("5–7 March 2024", "5 March to 7 April 2024", "2024-03-05 / 2024-03-07")),
        ("01.02.24", {"stated": "de"}, "2024-02-01"),
        ("Tue Mar 5 10:00:00 UTC 2024", {}, "2024-03-05"),
        *((text, {}, None) for text in ("March 5 through March 7, 2024", "5 t/m 7 maart 2024", "2024年3月5日～7日")),
        ("1402/12/15", {}, None),
        ("05/03/2024 - 25/03/2024", {}, None),
    ],
)
def test_a_date_is_the_day_that_is_written_and_never_a_guess(text, options, day):
    assert read(text, "date", **options) == day


def test_booleans_urls_and_patterns():
    assert [read(each, "boolean") for each in ("Yes", "https://schema.org/False", 1, False, "maybe", 2)] == [
        *(True, False, True, False, None, None)
    ]
    assert [read(each, "url") for each in ("a b#c", "javascript:x()", 5)] == ["http://a.test/shop/a%20b#c", None, None]
    assert read("4.5 out of 5", "number", pattern=r"(\S+) out") == 4.5
    assert read("Ref: A-7", "text", pattern=r"[A-Z]-\d") == "A-7"
    assert read("none", "text", pattern=r"\d") is None
    assert [read(each, "boolean", pattern="InStock") for each in ("x/InStock", "x/SoldOut")] == [True, False]
    assert [read(each, "text") for each in (12, True, {"a": 1}, [1])] == ["12", "true", None, None]
    assert read(float("nan"), "number") is None
