"""The web that the kept lakes were crawled from. It is reached through a proxy, so that its URLs hold no port."""

from crawlhouse.config.deployment import Deployment
from harness import Rig
from loopback import NETWORK, Response, article, moved, paragraphs, text_file

HARBOUR, MILL = "http://harbour.example", "http://mill.example"
STORY = paragraphs("the tide", 8)


def routes():
    """As the last batch saw them."""
    paths = ["/tide", "/copy", "/edited", "/gone", "/old", "/notes.txt", "/barred", "/secret"]
    entry = f"<url><loc>{MILL}/wheel</loc><lastmod>2020-01-02</lastmod></url>"
    return {
        f"{HARBOUR}/robots.txt": text_file("User-agent: *\nDisallow: /barred"),
        f"{HARBOUR}/": Response(article("harbour", paths), headers={"ETag": '"1"'}),
        f"{HARBOUR}/tide": article("the tide", ["/deep"], text=STORY),
        f"{HARBOUR}/copy": article("the ebb", text=STORY),
        f"{HARBOUR}/edited": article("the second draft"),
        f"{HARBOUR}/gone": Response("", 410),
        f"{HARBOUR}/old": moved("/tide"),
        f"{HARBOUR}/notes.txt": text_file("Grüße vom Hafen, wo die Fähre schon seit dem frühen Morgen wartet."),
        f"{HARBOUR}/secret": article("a secret"),
        f"{HARBOUR}/deep": article("the flood", text=STORY),
        f"{MILL}/": article("mill", head='<meta name=robots content="noai">'),
        f"{MILL}/sitemap.xml": text_file(f"<urlset>{entry}</urlset>", "application/xml"),
        f"{MILL}/wheel": article("wheel"),
    }


def rig_for(folder, proxy):
    rig = Rig(folder, [f"{HARBOUR}/", f"{MILL}/"], "old", scope__max_depth=1, batch__shards=2)
    rig.deployment = Deployment(lake=str(folder), allow_networks=NETWORK, proxy=proxy.origin)
    rig.fetch_options = {"resolver": lambda _: [proxy.host]}
    return rig
