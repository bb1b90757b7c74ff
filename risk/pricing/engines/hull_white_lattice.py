"""The Hull-White lattice: the probability that each payment is made, when rights are exercised optimally.

The lattice has a *level* for today and for each exercise date, and nothing between them. From one level to
the next the state takes a normal step, whose expectation is a sum over a uniform grid. For a smooth function
that sum is exact to many digits with about one node per standard deviation. Exercise puts a kink in the
function, so the nodes beside the kink are weighted as if the polynomial through them were integrated up to
the exercise boundary. Few nodes then suffice, and values are smooth in the curve.

A backward pass finds the boundaries. A forward pass then carries the probability that the position is still
alive. The state is in units of the position's volatility, so all scenarios share its grids. Arrays are node x
lane, with one scenario in each lane, so that the processor's vector instructions take several scenarios at a
time.
"""

import math

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.core.compiled import compiled

_REACH = 5.0  # standard deviations, of the state and of one step
_STEP_SPACING = 0.7  # of the standard deviation of the shorter step beside a level
_STATE_SPACING = 0.4  # of the state's own
_LANES = 40  # few enough to stay in cache, and enough for the usual anchors in one pass
_STENCIL = 8  # nodes beside a boundary
_CALL, _PUT = 0, 1


def _boundary_weights() -> Floats:
    """Node x power: the weight of each node in the integral up to a boundary, as a polynomial in its place.

    The boundary lies a fraction of the way along the stencil's middle cell. Each whole cell below it, and
    that fraction of the middle cell, is integrated by the Lagrange polynomial through its own nearest nodes.
    The constant term leaves out the weight of 1 that nodes below the boundary have anyway.
    """
    nodes = np.arange(_STENCIL) - (_STENCIL // 2 - 1)
    integrals = np.polynomial.polynomial.polyint(np.linalg.inv(np.vander(nodes, increasing=True))).T
    cell = integrals.sum(axis=1)
    integrals[:, 0] = np.cumsum(cell[::-1])[::-1] - cell - (nodes <= 0)
    return np.ascontiguousarray(integrals)


_BELOW = _boundary_weights()


@compiled
def _grids(variance: Floats, drift: Floats) -> tuple[Floats, Floats, Ints]:
    """Each level's lowest state and grid spacing, and the place of its first node among all the nodes."""
    count = len(variance)
    lowest, spacing, edges = np.empty(count), np.empty(count), np.empty(count + 1, np.int64)
    edges[0] = 0
    for level in range(count):
        nodes, lowest[level], spacing[level] = 1, 0.0, 1.0
        if variance[level] > 0:
            step = variance[level] - variance[level - 1]
            if level + 1 < count:
                step = min(step, variance[level + 1] - variance[level])
            deviation = math.sqrt(variance[level])
            spacing[level] = min(_STEP_SPACING * math.sqrt(step), _STATE_SPACING * deviation)
            below = int(_REACH * deviation / spacing[level] + 0.5)
            lowest[level] = -below * spacing[level]
            nodes = 2 * below + 1 + int(drift[level] * variance[level] / spacing[level])
        edges[level + 1] = edges[level] + nodes
    return lowest, spacing, edges


@compiled
def _width(step: float, drift: float, spacing: float, nodes: int) -> int:
    """How many of a level's nodes can be reached from one node, by a step with this variance."""
    return min(int((2 * _REACH * math.sqrt(step) + drift * step) / spacing) + 1, nodes)


@compiled
def transition_counts(level_edges: Ints, variances: Floats, drifts: Floats) -> Floats:
    """The number of transitions in each lattice, which sets its time and memory. Nothing is built."""
    counts = np.zeros(len(level_edges) - 1)
    for lattice in range(len(counts)):
        base, end = level_edges[lattice], level_edges[lattice + 1]
        variance, drift = variances[base:end], drifts[base:end]
        _, spacing, edges = _grids(variance, drift)
        for level in range(1, end - base):
            step, nodes = variance[level] - variance[level - 1], edges[level + 1] - edges[level]
            width = _width(step, drift[level], spacing[level], nodes)
            counts[lattice] += float(edges[level] - edges[level - 1]) * width
    return counts


@compiled
def _steps(
    variance: Floats, drift: Floats, lowest: Floats, spacing: Floats, edges: Ints
) -> tuple[Ints, Ints, Floats]:
    """The transitions: each node's first target node, where its probabilities start, and the probabilities.

    A node's transitions are padded to a multiple of four. Any past the end of the next level have a
    probability of 0.
    """
    count = len(variance)
    target, places = np.empty(edges[count - 1], np.int64), np.empty(edges[count - 1] + 1, np.int64)
    places[0] = 0
    for level in range(1, count):
        step, nodes = variance[level] - variance[level - 1], edges[level + 1] - edges[level]
        reach = _REACH * math.sqrt(step)
        width = _width(step, drift[level], spacing[level], nodes)
        for node in range(edges[level - 1], edges[level]):
            state = lowest[level - 1] + (node - edges[level - 1]) * spacing[level - 1]
            first = math.ceil((state - reach - lowest[level]) / spacing[level])
            target[node] = edges[level] + max(min(first, nodes - width // 2 - 1), 0)
            places[node + 1] = places[node] + (width + 3) // 4 * 4
    weights = np.empty(places[-1])
    for level in range(1, count):
        step, gap = max(variance[level] - variance[level - 1], 1e-300), spacing[level]
        width = places[edges[level - 1] + 1] - places[edges[level - 1]]
        density = np.empty(width)
        for at in range(width):
            density[at] = math.exp(-((at * gap) ** 2) / (2 * step)) if at else 1.0
        for node in range(edges[level - 1], edges[level]):
            state = lowest[level - 1] + (node - edges[level - 1]) * spacing[level - 1]
            distance = lowest[level] + (target[node] - edges[level]) * gap - state
            # Along a uniform grid, a shifted normal density is the unshifted one times a geometric series.
            ratio, row = math.exp(-distance * gap / step), weights[places[node] : places[node + 1]]
            square, weight = ratio * ratio, 1.0
            for four in range(width // 4):
                at = 4 * four
                row[at], row[at + 1] = weight * density[at], weight * ratio * density[at + 1]
                weight *= square
                row[at + 2], row[at + 3] = weight * density[at + 2], weight * ratio * density[at + 3]
                weight *= square
            for at in range(edges[level + 1] - target[node], width):
                row[at] = 0.0
            total = 0.0
            for at in range(width):
                total += row[at]
            for at in range(width):
                row[at] /= total
    return target, places, weights


@compiled
def _step_back(values: Floats, first: int, last: int, target: Ints, places: Ints, weights: Floats) -> None:
    """Add to some nodes the expectation of the values that they step to."""
    if values.shape[1] == 1:  # the processor then takes several steps at a time
        column = values.reshape(-1)
        for node in range(first, last):
            row, later, total = weights[places[node] : places[node + 1]], column[target[node] :], 0.0
            for at in range(len(row)):
                total += row[at] * later[at]
            column[node] += total
        return
    for node in range(first, last):
        to = target[node]
        for at in range(places[node], places[node + 1], 4):
            a, b, c, d = weights[at], weights[at + 1], weights[at + 2], weights[at + 3]
            for lane in range(values.shape[1]):
                values[node, lane] += (
                    a * values[to, lane]
                    + b * values[to + 1, lane]
                    + c * values[to + 2, lane]
                    + d * values[to + 3, lane]
                )
            to += 4


@compiled
def _step_forward(alive: Floats, first: int, last: int, target: Ints, places: Ints, weights: Floats) -> None:
    """Carry the probability at some nodes to the nodes that they step to."""
    if alive.shape[1] == 1:
        column = alive.reshape(-1)
        for node in range(first, last):
            row, later, mass = weights[places[node] : places[node + 1]], column[target[node] :], column[node]
            for at in range(len(row)):
                later[at] += row[at] * mass
        return
    for node in range(first, last):
        to = target[node]
        for at in range(places[node], places[node + 1], 4):
            a, b, c, d = weights[at], weights[at + 1], weights[at + 2], weights[at + 3]
            for lane in range(alive.shape[1]):
                mass = alive[node, lane]
                alive[to, lane] += a * mass
                alive[to + 1, lane] += b * mass
                alive[to + 2, lane] += c * mass
                alive[to + 3, lane] += d * mass
            to += 4


@compiled
def _exercise_region(gain: Floats, sign: float, share: Floats) -> None:
    """Set each node's weight in the region where `sign` times the gain is positive."""
    nodes, lanes = share.shape
    for node in range(nodes):
        for lane in range(lanes):
            share[node, lane] = 1.0 if sign * gain[node, lane] > 0 else 0.0
    half = _STENCIL // 2
    for node in range(half - 1, nodes - half):
        crossings = 0.0
        for lane in range(lanes):
            crossings += 1.0 if (sign * gain[node, lane] > 0) != (sign * gain[node + 1, lane] > 0) else 0.0
        for lane in range(lanes if crossings else 0):
            low, high = gain[node, lane], gain[node + 1, lane]
            if (sign * low > 0) == (sign * high > 0):
                continue
            # The root of the cubic through four nodes, by two corrections to that of the straight line.
            left, right = gain[node - 1, lane] - 2 * low + high, low - 2 * high + gain[node + 2, lane]
            place = low / (low - high)
            for _ in range(2):
                correction = place * (place - 1) * ((2 - place) * left + (1 + place) * right) / 6
                place = min(max((low + correction) / (low - high), 0.0), 1.0)
            for beside in range(_STENCIL):
                below = 0.0
                for power in range(_STENCIL, -1, -1):
                    below = below * place + _BELOW[beside, power]
                share[node + 1 - half + beside, lane] += below if sign * low > 0 else -below


@compiled
def _add_payment(values: Floats, amount: Floats, deflator: Floats) -> None:
    """Add a payment's value in each state.

    The rows of `deflator` are its value at the lowest node, its ratio from node to node, and working space.
    """
    for lane in range(values.shape[1]):
        deflator[2, lane] = amount[lane] * deflator[0, lane]
    for node in range(values.shape[0]):
        for lane in range(values.shape[1]):
            values[node, lane] += deflator[2, lane]
            deflator[2, lane] *= deflator[1, lane]


@compiled
def _probability(mass: Floats, deflator: Floats, probability: Floats) -> None:
    """Sum some nodes' probability under a payment's own forward measure, by Horner's rule."""
    for lane in range(mass.shape[1]):
        deflator[2, lane] = 0.0
    for node in range(mass.shape[0] - 1, -1, -1):
        for lane in range(mass.shape[1]):
            deflator[2, lane] = deflator[2, lane] * deflator[1, lane] + mass[node, lane]
    for lane in range(mass.shape[1]):
        probability[lane] = deflator[2, lane] * deflator[0, lane]


@compiled
def _deflators(
    decays: Floats, scales: Floats, variance: Floats, lowest: Floats, spacing: Floats, payment_edges: Ints
) -> Floats:
    """Payment x 3 x lane. Along its level's grid, a payment's value is a geometric series."""
    deflators = np.empty((len(decays), 3, len(scales)))
    for level in range(len(variance)):
        for payment in range(payment_edges[level], payment_edges[level + 1]):
            for lane in range(len(scales)):
                decay = decays[payment] * scales[lane]
                log = -decay * (lowest[level] + decay * variance[level] / 2)
                deflators[payment, 0, lane] = math.exp(log)
                deflators[payment, 1, lane] = math.exp(-decay * spacing[level])
    return deflators


@compiled
def _decide(
    worth: Floats, shares: Floats, gains: Floats, right: Ints, amounts: Floats, deflators: Floats
) -> None:
    """Decide on a level's call and put. `worth` comes in as the continuation value, and leaves with them."""
    nodes, lanes = worth.shape
    for side in range(2):
        if right[side] >= 0:
            gain = gains[side, :nodes]
            for node in range(nodes):
                for lane in range(lanes):
                    gain[node, lane] = -worth[node, lane]
            _add_payment(gain, amounts[right[side]], deflators[right[side]])
            _exercise_region(gain, 1.0 if side == _PUT else -1.0, shares[side])
    for side in range(2):
        if right[side] >= 0:
            for node in range(nodes):
                for lane in range(lanes):
                    worth[node, lane] += shares[side, node, lane] * gains[side, node, lane]


@compiled
def _remove_exercised(alive: Floats, shares: Floats, right: Ints) -> None:
    """Turn a level's `shares` into probabilities of exercise, and subtract those from `alive`."""
    nodes, lanes = alive.shape
    for side in range(2):
        if right[side] >= 0:
            for node in range(nodes):
                for lane in range(lanes):
                    shares[side, node, lane] *= alive[node, lane]
    for side in range(2):
        if right[side] >= 0:
            for node in range(nodes):
                for lane in range(lanes):
                    alive[node, lane] -= shares[side, node, lane]


@compiled
def _passes(
    amounts: Floats,
    deflators: Floats,
    payment_edges: Ints,
    rights: Ints,
    edges: Ints,
    steps: tuple[Ints, Ints, Floats],
    memory: Floats,
    probabilities: Floats,
) -> None:
    """Run one lattice's backward and forward passes for some lanes. Its payments are numbered from 0."""
    count, lanes, (target, places, weights) = len(rights), amounts.shape[1], steps
    size = len(memory) // (5 * lanes)
    parts = memory[: 5 * size * lanes].reshape(5, size, lanes)
    nodes, gains, shares = parts[0], parts[1:3], memory[3 * size * lanes :]
    memory[: size * lanes] = 0.0
    for level in range(count - 1, 0, -1):
        first, last, right = edges[level], edges[level + 1], rights[level]
        if level + 1 < count:
            _step_back(nodes, first, last, target, places, weights)
        for payment in range(max(right[_CALL], right[_PUT]) + 1, payment_edges[level + 1]):
            _add_payment(nodes[first:last], amounts[payment], deflators[payment])
        own = shares[2 * first * lanes : 2 * last * lanes].reshape(2, last - first, lanes)
        _decide(nodes[first:last], own, gains, right, amounts, deflators)
    memory[: size * lanes] = 0.0
    memory[:lanes] = 1.0
    for level in range(count):
        first, last, right = edges[level], edges[level + 1], rights[level]
        own = shares[2 * first * lanes : 2 * last * lanes].reshape(2, last - first, lanes)
        _remove_exercised(nodes[first:last], own, right)
        for payment in range(payment_edges[level], payment_edges[level + 1]):
            if payment == right[_CALL] or payment == right[_PUT]:
                _probability(
                    own[_PUT if payment == right[_PUT] else _CALL], deflators[payment], probabilities[payment]
                )
            else:
                _probability(nodes[first:last], deflators[payment], probabilities[payment])
        if level + 1 < count:
            _step_forward(nodes, first, last, target, places, weights)


@compiled
def fill_probabilities(
    probabilities: Floats,
    lattices: Ints,
    values: Floats,
    scales: Floats,
    decays: Floats,
    level_edges: Ints,
    variances: Floats,
    drifts: Floats,
    payment_edges: Ints,
    rights: Ints,
) -> None:
    """Find the probability that each payment is made, under its own forward measure.

    Parameters
    ----------
    probabilities : array, payment x scenario
        Filled with the result.
    lattices : array of int
        The lattices to solve.
    values : array, payment x scenario
        The present value that each payment would have if it were certain.
    scales : array, lattice x scenario
        Multiples of the volatility in `variances`.
    decays : array by payment
        Its H, less that of the lattice's last payment.
    level_edges : array of int
        Where each lattice's levels start. Its first is today, and has no exercise.
    variances, drifts : array by level
        Zeta, which rises once it is above zero; and the greatest -H for which the grid leaves room.
    payment_edges : array of int
        Where each level's payments start. Those of exercise come first. The others are made if the position
        outlives the level, whatever happens later.
    rights : array of int, level x 2
        The payment on a call, which is made if it is below the continuation value, and that on a put. Each
        is counted from its lattice's first payment, and is -1 if there is none.
    """
    scenarios, memory = values.shape[1], np.empty(0)
    blocks = -(-scenarios // _LANES)
    for lattice in lattices:
        base, end = level_edges[lattice], level_edges[lattice + 1]
        variance, drift = variances[base:end], drifts[base:end]
        lowest, spacing, edges = _grids(variance, drift)
        steps = _steps(variance, drift, lowest, spacing, edges)
        first, last = payment_edges[base], payment_edges[end]
        own_edges, spare = np.empty(end - base + 1, np.int64), 0
        for level in range(end - base + 1):
            own_edges[level] = payment_edges[base + level] - first
        for node in range(len(steps[0])):
            spare = max(spare, steps[1][node + 1] - steps[1][node])
        for block in range(blocks):
            start, stop = block * scenarios // blocks, (block + 1) * scenarios // blocks
            needed = 5 * (edges[-1] + spare) * (stop - start)
            if needed > len(memory):  # allocating costs as much as solving, so memory is reused
                memory = np.empty(2 * needed)
            scale = scales[lattice, start:stop]
            deflators = _deflators(decays[first:last], scale, variance, lowest, spacing, own_edges)
            amounts, found = values[first:last, start:stop], probabilities[first:last, start:stop]
            _passes(amounts, deflators, own_edges, rights[base:end], edges, steps, memory[:needed], found)
