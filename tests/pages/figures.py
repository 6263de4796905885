"""Follows every figure's link on a page, and holds the list that it opens against the figure's own text."""

import re

import pytest

# Clicks each link, turns through the whole list, and counts its rows as a reader would.
_FOLLOW = """async () => {
  const followed = [];
  for (const link of document.querySelectorAll("main a[href^='#']:not(#cases *)")) {
    if (link.href !== location.href) {
      await new Promise((resolve) => (addEventListener("hashchange", resolve, { once: true }), link.click()));
    }
    const [banner, next] = ["figure", "next"].map((id) => document.getElementById(id));
    let rows = 0;
    do {
      for (const row of document.querySelectorAll(".case > summary")) {
        rows += Number(/counted (\\d+) times/.exec(row.textContent)?.[1] ?? 1);
      }
    } while (!next.disabled && (next.click(), true));
    const size = banner.hidden ? null : banner.firstChild.textContent.split(" · ").at(-1);
    const missing = !document.getElementById("missing").hidden;
    followed.push({ text: link.textContent, size, rows, missing });
  }
  return followed;
}"""


def follow_every_figure(page):
    """Returns the number of rows that each figure opened, by its text."""
    followed = page.evaluate(_FOLLOW)
    for link in followed:
        assert not link["missing"], link
        if link["size"] is None:
            assert link["rows"], link
            assert not re.match(r"[-+]?[\d.,]+(%| of | / | \(|$)", link["text"]), f"Use `counted`: {link}"
        else:
            _check(link["text"].replace(",", ""), link["size"].replace(",", ""), link["rows"])
    return [(link["text"], link["rows"]) for link in followed if link["size"]]


def _check(text, size, rows):
    """`size` is what stands above the list: "3 of 5" for a share, or "all 5" for a number or a mean."""
    whole, shown, total = re.match(r"(all )?(\d+)(?: of (\d+))?", size).groups()
    where = f"{text!r} opens {rows} rows, as {size!r}"
    assert rows == int(shown), where
    if n := re.search(r"n = (\d+)", text):
        assert int(n[1]) == (rows if whole else int(total)), where
    if fraction := re.search(r"(\d+) of (\d+)", text):
        assert int(fraction[1]) == rows and (whole or fraction[2] == total), where
    elif number := re.match(r"(\d+)(?![\d.%])", text):
        assert int(number[1]) == rows or (whole and n), where
    elif not whole:
        percent, decimals = re.match(r"(\d+\.?(\d*))%", text).groups()
        assert float(percent) == pytest.approx(100 * rows / int(total), abs=0.51 / 10 ** len(decimals)), where
