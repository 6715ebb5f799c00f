"""Which definition a command goes by, when it is given only a crawl's name."""

import pytest

from crawlhouse.config.loading import find_definition
from crawlhouse.errors import UserError
from crawlhouse.stages.maintain import maintain_as_defined
from loopback import article


@pytest.fixture(scope="module")
def crawled(first_crawl):
    return first_crawl({"/": article("first")})


def test_a_file_in_the_working_folder_is_suggested(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop.yaml").write_text("name: shop\nseeds: [https://example.org/]")
    with pytest.raises(UserError, match=r"Did you mean shop\.yaml\?"):
        find_definition("shop", str(tmp_path / "crawls"))


def test_a_crawl_without_a_file_is_revisited_by_its_last_settings(crawled, tmp_path):
    site, rig = crawled.copy_to(tmp_path / "lake")
    said = rig.command("revisit", "test", "--all", "--crawls", tmp_path / "crawls")
    assert "the settings of its last batch apply" in said.stderr
    rig.run()
    assert site.pages_asked() == ["/", "/"]
    assert "no crawl of that name" in rig.command("revisit", "other", "--crawls", tmp_path / "crawls", status=2).stderr


def test_maintenance_ignores_a_file_of_its_name_that_defines_another_crawl(crawled, tmp_path, wait):
    site, rig = crawled.copy_to(tmp_path / "lake")
    site.routes["/"] = article("second")
    rig.revisit_all()
    wait(3 * 86400)
    deployment = rig.deployment.model_copy(update={"crawls": str(tmp_path)})
    for name, has_expired in (("other", False), ("test", True)):
        (tmp_path / "test.yaml").write_text(f"name: {name}\nseeds: [{site.url()}]\nretention: {{raw_bodies: 1d}}")
        assert bool(maintain_as_defined(deployment, rig.crawl)["bodies_expired"]) == has_expired
