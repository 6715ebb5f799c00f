"""The demo web's content: three invented sites, with the untidiness that a crawler is there to handle.

Between them they have a table, code, a page in German, a copy of another site's page, a redirect, a dead link and a
page that robots.txt forbids.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus

SITES = ("almanac", "manual", "gazette")


@dataclass(frozen=True)
class DemoResponse:
    body: str = ""
    status: HTTPStatus = HTTPStatus.OK
    content_type: str = "text/html; charset=utf-8"
    location: str | None = None


def answers(origins: Mapping[str, str]) -> dict[str, dict[str, DemoResponse]]:
    """For each site, the answer to each path. The sites link to one another at the given `origins`."""
    return {"almanac": _almanac(origins), "manual": _manual(origins), "gazette": _gazette(origins)}


def _page(title: str, menu: Mapping[str, str], *blocks: str, language: str = "en") -> DemoResponse:
    links = " ".join(f'<a href="{target}">{label}</a>' for label, target in menu.items())
    main = "\n".join(block if block.startswith("<") else f"<p>{block}</p>" for block in blocks)
    return DemoResponse(
        f'<!DOCTYPE html>\n<html lang="{language}"><head><meta charset="utf-8"><title>{title}</title></head>\n'
        f"<body><nav>{links}</nav>\n<article><h1>{title}</h1>\n{main}</article>\n"
        "<footer>Part of the crawlhouse demo web.</footer></body></html>"
    )


def _why_two_tides(menu: Mapping[str, str]) -> DemoResponse:
    return _page(
        "Why there are two tides a day",
        menu,
        "The Moon pulls hardest on the side of the Earth that faces it, and least on the far side. The sea is "
        "stretched into two bulges, and a coast passes through both as the planet turns.",
        "Meanwhile the Moon moves along its orbit, so high water comes about fifty minutes later each day. When the "
        "Sun pulls along the same line, the range is greatest, and sailors speak of spring tides.",
    )


def _almanac(origins: Mapping[str, str]) -> dict[str, DemoResponse]:
    menu = {"Home": "/", "Tides": "/tides", "Lights": "/lights.html", "Keepers only": "/private/log"}
    return {
        "/robots.txt": DemoResponse("User-agent: *\nDisallow: /private/\n", content_type="text/plain"),
        "/": _page(
            "The Gull Point Almanac",
            menu,
            "This almanac holds what a small boat needs to enter Gull Point harbour: when the water is deep enough, "
            "and which light to steer by after dark.",
            f'The figures are worked out with <a href="{origins["manual"]}/">tidecalc</a>, and checked against the '
            "gauge at the end of the north pier every Monday.",
        ),
        "/tides": _page(
            "High water this week",
            {**menu, "Why two tides?": "/two-tides"},
            "Heights are in metres above chart datum. A strong westerly wind can add half a metre, and the bar should "
            "not be crossed within two hours of low water.",
            "<table><tr><th>Day</th><th>Time</th><th>Height</th></tr>"
            "<tr><td>Monday</td><td>06:12</td><td>4.1</td></tr>"
            "<tr><td>Tuesday</td><td>07:03</td><td>4.4</td></tr>"
            "<tr><td>Wednesday</td><td>07:51</td><td>4.6</td></tr></table>",
        ),
        "/two-tides": _why_two_tides(menu),
        "/lights.html": DemoResponse(status=HTTPStatus.MOVED_PERMANENTLY, location="/lights"),
        "/lights": _page(
            "Lights of the approach",
            menu,
            "Three lights mark the way in. Keep the two on shore in line until the pier head is abeam, then turn "
            "north into the basin, where visitors may lie against the west wall.",
            "<ul><li>Gull Point shows two white flashes every ten seconds.</li>"
            "<li>The chapel tower shows a fixed red light.</li><li>The pier head flashes green.</li></ul>",
        ),
        "/private/log": _page("The keeper's log", menu, "A crawler that reads this has ignored robots.txt."),
    }


def _manual(origins: Mapping[str, str]) -> dict[str, DemoResponse]:
    menu = {"Home": "/", "Tutorial": "/tutorial?utm_source=menu", "Changes": "/changes"}
    return {
        "/": _page(
            "The tidecalc manual",
            menu,
            "tidecalc is an imaginary library that predicts the height of the sea from a year of gauge readings. It "
            "fits a sum of waves, one for each motion of the Moon and the Sun.",
            f'Its best-known user is the <a href="{origins["almanac"]}/">Gull Point Almanac</a>, whose tables have '
            "been within a hand's breadth of the truth for years.",
        ),
        "/tutorial": _page(
            "A first prediction",
            menu,
            "Start with a file of hourly readings. Gaps do no harm, as long as the readings span a whole month, which "
            "is what it takes to tell the Moon's wave from the Sun's.",
            "<h2>Fit, then predict</h2>",
            '<pre><code>model = tidecalc.fit("gauge.csv")\nfor tide in model.high_waters(days=7):\n'
            "    print(tide.time, tide.height)</code></pre>",
        ),
    }


def _gazette(origins: Mapping[str, str]) -> dict[str, DemoResponse]:
    menu = {"Home": "/", "Science": "/science", "Auf Deutsch": "/de/faehre"}
    return {
        "/": _page(
            "The Harbour Gazette",
            menu,
            "The ferry returns to service on Friday with a new engine, the council has voted to dredge the inner "
            "basin, and a seal has taken up residence on the lifeboat slip.",
            f'Our science page is reprinted from <a href="{origins["almanac"]}/two-tides">the almanac</a>, with the '
            "kind permission of the keeper.",
        ),
        "/science": _why_two_tides(menu),
        "/de/faehre": _page(
            "Die Fähre fährt wieder",
            menu,
            "Nach drei Monaten in der Werft nimmt die Fähre am Freitag ihren Dienst wieder auf. Der neue Motor ist "
            "leiser als der alte und verbraucht deutlich weniger Treibstoff.",
            "Fahrräder werden kostenlos befördert. Bei Niedrigwasser legt das Schiff an der äußeren Mole ab.",
            language="de",
        ),
    }
