"""Give each step of a circuit a token and a block."""

from __future__ import annotations

from collections import defaultdict

from monge.layers._arithmetic.circuit import Circuit, Value
from monge.layers._arithmetic.network import (
    ArithmeticTransformer,
    Guard,
    Interaction,
    Place,
    ReLUAttentionBlock,
    Term,
)


def build_transformer(circuit: Circuit, results: Value | list[Value]) -> ArithmeticTransformer:
    """The transformer that returns one value, or a list of them along its last axis."""
    listed = results if isinstance(results, list) else [results]
    outputs = [circuit.stored(value).terms[0][0] for value in listed]
    layout = _Layout(circuit, outputs)
    largest = max(abs(end) for interval in circuit.intervals for end in interval)
    blocks = [ReLUAttentionBlock(layout.blocks[i], largest) for i in sorted(layout.blocks)]
    places = [layout.places[step] for step in outputs]
    guards = [
        Guard(layout.ready[step], layout.places[step], *circuit.intervals[step], complaint)
        for step, complaint in circuit.complaints.items()
    ]
    read = places if isinstance(results, list) else places[0]
    return ArithmeticTransformer(circuit.ranges, blocks, layout.n_tokens, read, guards)


class _Layout:
    """Runs each step as early as it can. A token holds one value, and its other row is 0.

    A head writes to the token of its query, so a product is formed where one factor is. It goes
    to the free row while the factor's row is cleared, which, unlike x += x (y − 1), loses nothing.
    """

    def __init__(self, circuit: Circuit, outputs: list[int]) -> None:
        self.n_tokens = len(circuit.inputs)
        self.places: dict[int, Place] = {step: (0, step) for step in range(self.n_tokens)}
        self.ready = dict.fromkeys(self.places, 0)
        self.blocks: dict[int, list[Interaction]] = defaultdict(list)
        self._last_read: dict[int, int] = defaultdict(int)
        self._last_user = {
            used: index
            for index, step in enumerate(circuit.steps)
            for operand in step.operands
            for used, _ in operand.terms
        } | dict.fromkeys(outputs, len(circuit.steps))
        for index, step in enumerate(circuit.steps):
            if step.kind == "product":
                self.places[index], self.ready[index] = self._product(index, *step.operands)
            elif step.kind != "input":
                rectified = step.kind == "relu"
                self.places[index], self.ready[index] = self._sum(step.operands[0], rectified)

    def _sum(self, value: Value, rectified: bool = False) -> tuple[Place, int]:
        place = 0, self.n_tokens
        self.n_tokens += 1
        block = 1 + max((self.ready[step] for step, _ in value.terms), default=0)
        keys = [
            self._read(step, coefficient, 0 if i else value.constant, block)
            for i, (step, coefficient) in enumerate(value.terms)
        ] or [Term(place, 0, value.constant)]
        self.blocks[block] += [Interaction(Term(place, 0, 1), key, 0, rectified) for key in keys]
        return place, block

    def _product(self, index: int, left: Value, right: Value) -> tuple[Place, int]:
        block = 1 + max(self._ready(left), self._ready(right))

        def is_spent(value: Value) -> bool:
            step = value.terms[0][0]
            return self._last_user[step] == index and self._last_read[step] <= block

        host, guest = sorted((left, right), key=lambda v: (not is_spent(v), self._ready(v)))
        step, coefficient = host.terms[0]
        place = self.places[step]
        if not is_spent(host):
            place, copied = self._sum(Value(((step, 1.0),)))
            block = max(block, copied + 1)
        row, token = place
        key = self._read(*guest.terms[0], guest.constant, block)
        self.blocks[block] += [
            Interaction(Term(place, coefficient, host.constant), key, 1 - row),
            Interaction(Term(place, 1, 0), Term(place, 0, -1), row),
        ]
        return (1 - row, token), block

    def _ready(self, value: Value) -> int:
        return self.ready[value.terms[0][0]]

    def _read(self, step: int, scale: float, offset: float, block: int) -> Term:
        self._last_read[step] = max(self._last_read[step], block)
        return Term(self.places[step], scale, offset)
