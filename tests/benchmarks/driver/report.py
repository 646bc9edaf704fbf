"""Figures, and how they compare with their targets."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


@dataclass
class Figure:
    """One quantity, with a sample from each round."""

    name: str
    unit: str
    samples: Sequence[float]

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    def __str__(self) -> str:
        low, high = min(self.samples), max(self.samples)
        spread = f"({number(low)} to {number(high)})" if low < high else ""
        return f"  {self.name:<58} {number(self.median):>8} {self.unit:<8} {spread}".rstrip()


@dataclass
class Target(Figure):
    """A figure whose median has a bound."""

    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool:
        return (self.at_least is None or self.median >= self.at_least) and (
            self.at_most is None or self.median <= self.at_most
        )

    def __str__(self) -> str:
        bound = f"at most {self.at_most}" if self.at_least is None else f"at least {self.at_least}"
        return f"{super().__str__():<100} {bound}: {'met' if self.met else 'MISSED'}"


@dataclass
class Comparison:
    """One quantity of the gateway and of its peers: a panel of the chart."""

    title: str
    unit: str
    samples: dict[str, list[float]]

    def figures(self) -> list[Figure]:
        return [Figure(name, self.unit, values) for name, values in self.samples.items()]

    def ratios(self, peer: str) -> list[float]:
        """Round by round, so that a slow spell of the machine falls on both sides."""
        return [ours / theirs for ours, theirs in zip(self.samples["gateway"], self.samples[peer])]

    def __str__(self) -> str:
        return "\n".join([f"  {self.title}", *(f"  {figure}" for figure in self.figures())])


Result = Figure | Comparison
