"""What findings are made from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from monge.analysis._partition import Partition
from monge.analysis.views._describe import Descriptions
from monge.analysis.views._view import Described
from monge.study._design import Design
from monge.study._preparation import Prepared
from monge.study._study import Study
from monge.study._workers import Workers


@dataclass(frozen=True)
class Evidence:
    """The study as its views describe it. `design` is None if nothing can be scored."""

    descriptions: Descriptions
    design: Design | None
    partition: Partition
    n_permutations: int
    workers: Workers

    @property
    def study(self) -> Study:
        return self.descriptions.study

    @property
    def views(self) -> dict[str, Described]:
        return self.descriptions.views

    def specimens(self, rows: Iterable[int]) -> list[Prepared]:
        return self.descriptions.specimens(rows, self.workers)
