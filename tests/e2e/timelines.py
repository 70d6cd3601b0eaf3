"""Reads a timeline back from its picture."""

import re
from xml.etree import ElementTree

import numpy as np

STAGES = ["read", "h2d", "compute", "d2h", "write"]


class Picture:
    def __init__(self, svg: str) -> None:
        self.root = ElementTree.fromstring(svg)
        self.text = " ".join("".join(one.itertext()).strip() for one in self.all("text"))

    def all(self, tag: str) -> list[ElementTree.Element]:
        return self.root.findall(f".//{{http://www.w3.org/2000/svg}}{tag}")

    def lanes(self, stage: str) -> list[np.ndarray]:
        """For each worker, the share of each column's time in which the stage was busy."""
        groups = (list(group) for group in self.all("g"))
        return [
            shares(*parts[1:]) for parts in groups if parts and parts[-1].get("data-stage") == stage
        ]


def shares(track: ElementTree.Element, area: ElementTree.Element) -> np.ndarray:
    left, top, width, height = (int(track.attrib[key]) for key in ("x", "y", "width", "height"))
    columns = np.zeros(width)
    for x, y in re.findall(r"H(\d+)V([\d.]+)", area.attrib["d"]):
        columns[int(x) - left :] = (top + height - float(y)) / height
    return columns
