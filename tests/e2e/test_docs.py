"""The manual's links, paths and options are the tree's and the command's."""

import re

import pytest
from harness import REPOSITORY

README = REPOSITORY / "README.md"
PAGES = sorted((REPOSITORY / "docs").glob("*.md"))
FOLDERS = "bench|client|cmake|common|coordinator|deploy|examples|proto|scripts|tests|worker"

each_page = pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def links(page):
    return re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose(page))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def help_texts(muster, *command):
    text = muster.run(*command, "--help").stdout
    yield text
    for name in re.findall(r"^  (\w+)", text.partition("\nSubcommands:\n")[2], re.MULTILINE):
        yield from help_texts(muster, *command, name)


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in links(page):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_named_files_exist(page):
    paths = re.findall(rf"(?<![\w/.-])((?:{FOLDERS})/[\w/.-]*\w)", page.read_text())
    assert [path for path in paths if not (REPOSITORY / path).exists()] == []


def test_the_readme_links_every_page():
    assert set(PAGES) <= {REPOSITORY / path for path, _ in links(README)}


def test_every_option_and_variable_is_in_the_manual(muster):
    def names(texts):
        return {name for text in texts for name in re.findall(r"--[a-z][\w-]*|MUSTER_\w+", text)}

    assert names(help_texts(muster)) - names(page.read_text() for page in PAGES) == set()
