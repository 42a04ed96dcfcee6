"""The manual's links lead somewhere."""
import re

from support import ROOT


def anchors(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.+)", page.read_text())}


def test_every_link_within_the_manual_has_its_page_and_heading():
    links = [(page, name, anchor) for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
             for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())]
    broken = [(page.name, name, anchor) for page, name, anchor in links
              if not (page.parent / name).exists() or (anchor and anchor not in anchors(page.parent / name if name else page))]
    assert len(links) > 50 and not broken
