import json
import traceback

import pytest

from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import override, parse_definition
from crawlhouse.errors import UserError

HIDDEN = "hunter2hunter2"


def with_sites(sites):
    return parse_definition(f"name: test\nseeds: [http://a.test/]\nsites:\n  {sites}", "test.yaml")


def test_secrets_reach_a_child_process_and_no_repr():
    secrets = json.dumps({"key": {"origin": "https://a.test:443/", "bearer": HIDDEN}})
    deployment = Deployment.from_environment({}, proxy=f"http://ann:{HIDDEN}@proxy.test:3128", secrets=secrets)
    child = Deployment.from_environment(deployment.environment())
    assert child.parsed_proxy().password == child.named_secrets()["key"].bearer == HIDDEN
    assert child.named_secrets()["key"].origin == "https://a.test"
    assert HIDDEN not in f"{child} {child!r} {child.model_dump_json()} {child.parsed_proxy()} {child.named_secrets()}"


def test_a_file_of_secrets_is_read_as_it_is_written(tmp_path, monkeypatch):
    (tmp_path / "secrets.yaml").write_text("key:\n  origin: https://a.test\n  user: no\n  password: 0123\n")
    monkeypatch.chdir(tmp_path)
    deployment = Deployment(secrets="secrets.yaml")
    monkeypatch.chdir("/")
    secret = deployment.named_secrets()["key"]
    assert (secret.user, secret.password) == ("no", "0123")


@pytest.mark.parametrize(
    ("setting", "value", "reason"),
    [
        ("proxy", f"socks5://ann:{HIDDEN}@proxy.test", "should be a URL"),
        ("proxy", f"http://ann:{HIDDEN}/@proxy.test", "Percent-encode"),
        ("secrets", f"key: {HIDDEN}", "neither a JSON object nor a file"),
        ("secrets", f'{{"key": {{"bearer": "{HIDDEN}}}', "not valid JSON or YAML"),
        ("secrets", f"{{key: {HIDDEN}}}", "should be a mapping"),
        ("secrets", f"{{key: {{bearer: {HIDDEN}}}}}", "origin is required"),
        ("secrets", f"{{key: {{origin: 'http://a.test', bearer:{HIDDEN}}}}}", "no other keys"),
        ("secrets", f"{{key: {{origin: 'http://{HIDDEN}@a.test'}}}}", "a scheme, a host"),
        ("secrets", f"{{key: {{origin: 'http://a.test', headers: {{A:{HIDDEN}}}}}}}", "in headers"),
        ("secrets", f"{{key: {{origin: 'http://a.test', user: a, bearer: {HIDDEN}}}}}", "only one of"),
    ],
)
def test_a_bad_setting_is_explained_and_not_repeated(setting, value, reason):
    with pytest.raises(UserError, match=reason) as caught:
        Deployment.from_environment({}, **{setting: value}).named_secrets()
    assert HIDDEN not in "".join(traceback.format_exception(caught.value))


def test_sites_are_normalised_and_can_be_overridden():
    definition = with_sites("Bücher.Test.: {headers: {DNT: 1}, cookies: {ok: true}, keep: main}\n  '[::1]':")
    assert list(definition.sites) == ["xn--bcher-kva.test", "[::1]"]
    changed = override(definition, {"sites.bücher.test.drop": ".ad", "sites.b.test": {"keep": "p"}})
    site = changed.sites["xn--bcher-kva.test"]
    assert (site.headers, site.cookies, site.keep, site.drop) == ({"DNT": "1"}, {"ok": "true"}, ("main",), (".ad",))
    assert changed.sites["b.test"].keep == ("p",)


@pytest.mark.parametrize(
    ("sites", "message"),
    [
        ("https://a.test/x: {}", "just the host, a.test"),
        ("a.test:80: {}", "just the host, a.test"),
        ("'*.a.test': {}", "covers its subdomains"),
        ("a b: {}", "should be a domain or host name"),
        ("a.test: {}\n  A.test: {}", "line 5: sites.A.test: is the same site as a.test"),
        ("a.test:\n    header: {}", "line 5: sites.a.test.header: is not a setting of a site. Did you mean headers?"),
        ("a.test: {headers: {Host: b}}", "sites.a.test.headers.Host: is a header that only the crawler sets"),
        ("a.test: {headers: {user-agent: b}}", "politeness.user_agent"),
        ("a.test: {headers: {'A B': c}}", "no space"),
        (f'a.test: {{headers: {{A: "{HIDDEN}\\r\\nB: c"}}}}', "one line"),
        ("a.test: {cookies: {a: 'b; c=d'}}", "no semicolon"),
        ("a.test: {drop: [p, 'a >']}", "sites.a.test.drop[2]: invalid CSS selector"),
        ("a.test: {secrets: ../db}", "the name of one of the deployment's secrets"),
        *(
            (f"a.test: {{headers: {{{name}: {HIDDEN}}}}}", "use a secret")
            for name in ("Authorization", "cookie", "Proxy-Authorization", "X-Api-Key", "Private-Token")
        ),
    ],
)
def test_a_fault_in_sites_is_explained(sites, message):
    with pytest.raises(UserError) as caught:
        with_sites(sites)
    assert message in str(caught.value)
    assert HIDDEN not in str(caught.value)
