"""What a page shows and saves."""

from xml.etree import ElementTree

import numpy as np


def trace(page, plot, field, index=0):
    return np.array(page.evaluate(f"document.getElementById('{plot}').data.at({index}).{field}"))


def pictures(page, row):
    return page.eval_on_selector_all(f"#{row} canvas", "all => all.map((one) => one.toDataURL())")


def saved(page, button):
    with page.expect_download() as download:
        page.click(button)
    return download.value.path()


def svg_texts(path):
    return ["".join(node.itertext()) for node in ElementTree.parse(path).findall(".//{*}text")]
