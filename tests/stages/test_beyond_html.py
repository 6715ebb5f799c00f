"""Whole batches over HTTPS with host names, and of documents that are not HTML."""

import ssl

import trustme

import sample_documents as samples
from crawlhouse.config.deployment import Deployment
from harness import Rig
from loopback import NETWORK, article, text_file


def test_a_site_is_crawled_over_https_by_its_names(serve, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("harbour.test", "blog.harbour.test").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    site = serve({"/post": article("post")}, tls=tls)
    home, post, unlisted = (
        f"https://{name}harbour.test:{site.port}{path}" for name, path in [("", "/"), ("blog.", "/post"), ("x.", "/")]
    )
    site.routes["/"] = article("home", [post, unlisted])
    rig = Rig(tmp_path / "lake", [home], scope__stay_on="site")
    rig.deployment = Deployment(lake=rig.deployment.lake, allow_networks=NETWORK, ca_bundle=str(tmp_path / "ca.pem"))
    rig.fetch_options = {"resolver": lambda host: [site.host]}
    assert rig.run().sql("SELECT url, site FROM pages ORDER BY depth") == [
        (home, "harbour.test"),
        (post, "harbour.test"),
    ]
    assert rig.sql("SELECT DISTINCT outcome FROM fetches WHERE host = 'x.harbour.test'") == [("tls",)]


def test_documents_give_text_and_links_and_a_broken_one_gives_its_reason(serve, tmp_path):
    site = serve(
        {
            "/": article("home", ["/report", "/broken", "/letter", "/slides.pptx"]),
            "/report": text_file(samples.pdf(), "application/octet-stream"),
            "/broken": text_file(samples.pdf()[:60], "application/pdf"),
            "/letter": text_file(samples.docx(), None),
        }
    )
    rig = Rig(tmp_path, [site.url()], extract__types=["pdf"])
    texts = rig.run().texts()
    assert set(texts) == {site.url("/report"), site.url("/broken")}
    assert samples.SENTENCE in texts[site.url("/report")]
    assert "with no text" in rig.why(site.url("/broken"))
    assert all("extract.types" in rig.why(site.url(path)) for path in ("/", "/letter", "/slides.pptx"))
    linked = rig.column("SELECT target FROM current_links WHERE source = ?", site.url("/report"))
    assert linked == [samples.LINK, samples.WRITTEN]
    assert "scope.stay_on" in rig.why(samples.LINK)
