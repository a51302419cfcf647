"""Score intervals at 95%, which stay sound for small counts and for none."""

from collections.abc import Iterable
from math import sqrt
from statistics import NormalDist

Z = NormalDist().inv_cdf(0.975)


def share_interval(count: int, total: int) -> tuple[float, float]:
    """Wilson's."""
    middle, reach = count + Z**2 / 2, Z * sqrt(count * (total - count) / total + Z**2 / 4)
    return max(0, middle - reach) / (total + Z**2), min(1, (middle + reach) / (total + Z**2))


def count_interval(count: int) -> tuple[float, float]:
    """For events that come singly, at a steady rate."""
    middle, reach = count + Z**2 / 2, Z * sqrt(count + Z**2 / 4)
    return max(0, middle - reach), middle + reach


def direction(strata: Iterable[tuple[int, int, int, int]]) -> int:
    """-1, 1, or 0 for a change within chance. A stratum is events and chances before, then events and chances after.

    Mantel and Haenszel's test, so that each item is compared only with itself.
    """
    excess = variance = 0.0
    for before, chances_before, after, chances_after in strata:
        events, chances = before + after, chances_before + chances_after
        share = chances_after / chances
        excess += after - events * share
        variance += events * share * (1 - share) * (chances - events) / (chances - 1)
    if abs(excess) - 0.5 <= Z * sqrt(variance):
        return 0
    return 1 if excess > 0 else -1
