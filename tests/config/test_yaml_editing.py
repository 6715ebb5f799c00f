import pytest
import yaml

from crawlhouse.config.yaml_editing import with_setting


@pytest.mark.parametrize(
    "text",
    [
        "name: a  # kept",
        "name: a\r\nseeds:\r\n  - http://a.org/  # kept\r\n",
        "sites:  # kept\nname: a\n",
        "sites:\n    b.org:\n        drop:\n        - .ad  # kept\n\n# and this\nname: a\n",
        "sites:\n  a.org:\n    keep: |\n      main\nname: a # kept\n",
        "sites:\n  a.org: {}  # kept\n",
        "sites: {a.org: {render: never, keep: main}}  # kept\n",
        '{"name": "a # kept", "sites": {}}',
    ],
)
def test_only_the_setting_changes(text):
    edited, wanted = with_setting(text, ("sites", "a.org", "render"), "auto"), yaml.safe_load(text)
    sites = wanted.get("sites") or {}
    assert yaml.safe_load(edited) == wanted | {"sites": sites | {"a.org": sites.get("a.org", {}) | {"render": "auto"}}}
    assert "# kept" in edited
