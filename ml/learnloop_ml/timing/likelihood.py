"""The compiled likelihood of a Hawkes process with exponential kernels, and its maximisers.

The intensity is λ(t) = μ + Σ n·β·exp(-β(t - tᵢ)), summed over earlier events and over kernels. In the daily form a
day is active with probability 1 - exp(-λ), λ being that intensity summed over the day. Either way the log-likelihood
is Σ g(λᵢ) - μT - Σ n(N - R), with R = Σ exp(-β(T - tᵢ)), where g(λ) is log λ, or log(exp(λ) - 1) in the daily form.
It is concave in μ and n, so only β needs a search.

All compiled code is in this one file, because numba's cache does not notice a change to a callee in another.
"""

import numpy as np

from learnloop_ml.core import compiling

LOWEST_RATE = 1e-9
HIGHEST_DAILY_RATE = 7.0
"""Where every day was active, the likelihood would rise with the rate for ever."""
FASTEST_DECAY = 86_400.0
FASTEST_DAILY_DECAY = 8.0
MOST_ROUNDS = 200
"""Of refitting several kernels in turn."""
FACTORS_PER_LOG = 32
"""A product of this many rates, none below the lowest, stays within the range of a float."""
NEGLIGIBLE = 1e-100
"""Smaller numbers are raised to this, since arithmetic on subnormal floats is very slow."""

# Without inlining, a fresh compilation and a cached one run differently optimised copies of a helper, which round
# differently, and a first and a second run would disagree.
compiled = compiling.kernel(error_model="numpy", fastmath={"reassoc", "contract", "arcp", "nsz"}, inline="always")


@compiled
def _fade(times: np.ndarray, end: float, decay: float, fades: np.ndarray) -> None:
    """What share of the excitation survives from each event to the next, or to the end."""
    for i in range(len(times)):
        gap = (times[i + 1] if i + 1 < len(times) else end) - times[i]
        fades[i] = np.exp(max(-decay * gap, -200.0))


@compiled
def _excite(fades: np.ndarray, decay: float, is_daily: bool, excitation: np.ndarray) -> float:
    """Ozaki's recursion: fill in the intensity at each event per unit of branching, and return R."""
    height = np.expm1(decay) if is_daily else decay
    echo = 0.0
    for i in range(len(fades)):
        excitation[i] = height * echo
        echo = fades[i] * echo + fades[i]
    return echo


@compiled
def _event_terms(base: float, branching: float, excitation: np.ndarray, others: np.ndarray, is_daily: bool) -> float:
    """Σ g(λᵢ). Multiplying first saves nearly all the logarithms."""
    total = 0.0
    for start in range(0, len(excitation), FACTORS_PER_LOG):
        excited, beside = excitation[start : start + FACTORS_PER_LOG], others[start : start + FACTORS_PER_LOG]
        product = 1.0
        for i in range(len(excited)):
            rate = base + branching * excited[i] + beside[i]
            product *= -np.expm1(-rate) if is_daily else rate
            total += rate if is_daily else 0.0
        total += np.log(product)
    return total


@compiled
def _derivatives(
    base: float, branching: float, excitation: np.ndarray, others: np.ndarray, is_daily: bool
) -> tuple[float, float, float, float, float]:
    """The gradient of Σ g(λᵢ) in (μ, n), then minus its Hessian."""
    by_base = by_branching = base_base = base_branching = branching_branching = 0.0
    for i in range(len(excitation)):
        rate = base + branching * excitation[i] + others[i]
        gradient = 1 / (-np.expm1(-rate) if is_daily else rate)
        curvature = gradient * (gradient - 1 if is_daily else gradient)
        by_base += gradient
        by_branching += gradient * excitation[i]
        base_base += curvature
        base_branching += curvature * excitation[i]
        branching_branching += curvature * excitation[i] * excitation[i]
    return by_base, by_branching, base_base, base_branching, branching_branching


@compiled
def _best_rates(
    base: float,
    branching: float,
    excitation: np.ndarray,
    others: np.ndarray,
    end: float,
    spent: float,
    cap: float,
    is_daily: bool,
) -> tuple[float, float, float]:
    """Newton's method within bounds, for one β. `spent` is N - R. Returns the log-likelihood, μ and n."""
    highest = HIGHEST_DAILY_RATE if is_daily else np.inf
    for _ in range(100):
        g_base, g_branching, h_base, h_cross, h_branching = _derivatives(base, branching, excitation, others, is_daily)
        g_base, g_branching = g_base - end, g_branching - spent
        h_base, h_branching = h_base * (1 + 1e-9) + 1e-12, h_branching * (1 + 1e-9) + 1e-12
        # Maximise the quadratic model over a box: n with μ free, then μ, then n again in case μ met its bound.
        step_n = (g_branching * h_base - g_base * h_cross) / (h_base * h_branching - h_cross * h_cross)
        step_n = min(max(step_n, -branching), cap - branching)
        step_base = min(max((g_base - h_cross * step_n) / h_base, max(base / 8, LOWEST_RATE) - base), highest - base)
        step_n = min(max((g_branching - h_cross * step_base) / h_branching, -branching), cap - branching)
        gain = g_base * step_base + g_branching * step_n
        # A long step could otherwise leave some event with almost no intensity.
        share = 1.0 if gain < 1 or step_n > -branching / 2 else 0.7
        base, branching = base + share * step_base, branching + share * step_n
        if gain < 1e-3:
            break
    return _event_terms(base, branching, excitation, others, is_daily) - base * end - branching * spent, base, branching


@compiled
def _best_kernel(
    times: np.ndarray, end: float, others: np.ndarray, cap: float, is_daily: bool
) -> tuple[float, float, float, float]:
    """The best log-likelihood, μ, n and β, beside the fixed intensity `others` at each event.

    The profile over β can have several peaks. It is scanned by doubling β, which only squares the fades, and the two
    highest peaks are then climbed by parabolas in log β.
    """
    count, skip = len(times), int(times[0] == 0)
    fastest = FASTEST_DAILY_DECAY
    if not is_daily:
        shortest = end
        for i in range(1, count):
            shortest = min(shortest, times[i] - times[i - 1])
        fastest = min(2 / shortest, FASTEST_DECAY)
    steps = max(int(np.log2(fastest * end)) + 7, 3)
    slowest = fastest / 2.0 ** (steps - 1)
    fades, excitation, scan = np.empty(count), np.empty(count), np.empty((steps, 3))
    counted, beside = excitation[skip:], others[skip:]

    _fade(times, end, slowest, fades)
    value, base, branching, decay = 0.0, max(min((count - skip) / end, 1e9), LOWEST_RATE), 0.0, slowest
    for step in range(steps):
        spent = count - _excite(fades, decay, is_daily, excitation)
        value, base, branching = _best_rates(base, branching, counted, beside, end, spent, cap, is_daily)
        scan[step, 0], scan[step, 1], scan[step, 2] = value, base, branching
        base, decay = max(base, 0.01 / end), 2 * decay
        for i in range(count):
            fades[i] = max(fades[i] * fades[i], NEGLIGIBLE)

    top = 0
    for step in range(steps):
        top = step if scan[step, 0] > scan[top, 0] else top
    best = (scan[top, 0], scan[top, 1], scan[top, 2], slowest * 2.0**top)
    for step in range(1, steps - 1):
        below, peak, above = scan[step - 1, 0], scan[step, 0], scan[step + 1, 0]
        if peak < max(below, above) or scan[step, 2] == 0 or 2 * peak - min(below, above) < best[0]:
            continue
        # Refine this local maximum of the scan by successive parabolic interpolation in log2(decay).
        low, middle, high = step - 1.0, step + 0.0, step + 1.0
        base, branching = scan[step, 1], scan[step, 2]
        for _ in range(12):
            left, right = (middle - low) * (peak - above), (high - middle) * (peak - below)
            move = ((high - middle) * right - (middle - low) * left) / (2 * (left + right) + NEGLIGIBLE)
            if abs(move) < 1e-3:
                move = 0.01 if high - middle > middle - low else -0.01
            decay = slowest * 2.0 ** (middle + move)
            _fade(times, end, decay, fades)
            spent = count - _excite(fades, decay, is_daily, excitation)
            value, base, branching = _best_rates(base, branching, counted, beside, end, spent, cap, is_daily)
            if value > best[0]:
                best = (value, base, branching, decay)
            if abs(value - peak) < 1e-4 and high - low < 1.5:
                break
            tried = middle + move
            if value > peak:
                # The new point becomes the middle of the bracket, and the old middle becomes one of its ends.
                tried, middle = middle, tried
                value, peak = peak, value
            if tried < middle:
                low, below = tried, value
            else:
                high, above = tried, value
    return best


@compiled
def trace(
    times: np.ndarray, end: float, branching: np.ndarray, decays: np.ndarray, is_daily: bool, echoes: np.ndarray
) -> np.ndarray:
    """The intensity above μ at each event. Fills `echoes` with each kernel's R."""
    fades, excitation, total = np.empty(len(times)), np.empty(len(times)), np.zeros(len(times))
    for kernel in range(len(decays)):
        _fade(times, end, decays[kernel], fades)
        echoes[kernel] = _excite(fades, decays[kernel], is_daily, excitation)
        for i in range(len(times)):
            total[i] += branching[kernel] * excitation[i]
    return total


@compiled
def maximise(
    times: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    ends: np.ndarray,
    is_daily: bool,
    cap: float,
    base: np.ndarray,
    branching: np.ndarray,
    decays: np.ndarray,
    is_unsettled: np.ndarray,
) -> None:
    """Fill in each history's maximum-likelihood parameters. Several kernels are refitted in turn until none gains."""
    kernels = decays.shape[1]
    echoes = np.empty(kernels)
    for row in range(len(ends)):
        own, end, reached = times[starts[row] : stops[row]], ends[row], -np.inf
        if len(own) == 0 or end == 0:
            continue
        for _ in range(MOST_ROUNDS):
            before = reached
            for kernel in range(kernels):
                branching[row, kernel] = used = spent = 0.0
                if kernels == 1:
                    others = np.zeros(len(own))
                else:
                    others = trace(own, end, branching[row], decays[row], is_daily, echoes)
                    for other in range(kernels):
                        used += branching[row, other]
                        spent += branching[row, other] * (len(own) - echoes[other])
                best = _best_kernel(own, end, others, max(cap - used, 0.0), is_daily)
                reached, base[row], branching[row, kernel], decays[row, kernel] = best[0] - spent, *best[1:]
            is_unsettled[row] = kernels > 1 and reached - before >= 1e-4
            if not is_unsettled[row]:
                break


@compiled
def evaluate(
    times: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    ends: np.ndarray,
    is_daily: bool,
    prior_shape: float,
    prior_rate: float,
    base: np.ndarray,
    branching: np.ndarray,
    decays: np.ndarray,
    echoes: np.ndarray,
    event_terms: np.ndarray,
    evidence: np.ndarray,
) -> None:
    """Fill in each history's R and Σ g(λᵢ).

    Given a gamma prior, first set `base` to the posterior mode of log μ, and `evidence` to the curvature there.
    """
    for row in range(len(ends)):
        own, end = times[starts[row] : stops[row]], ends[row]
        excess = trace(own, end, branching[row], decays[row], is_daily, echoes[row])[int(len(own) and own[0] == 0) :]
        if prior_shape > 0:
            rate = (prior_shape + len(excess) / 3) / (prior_rate + end)
            for _ in range(200):
                gradient, _, curvature, _, _ = _derivatives(rate, 0.0, excess, excess, is_daily)
                evidence[row] = prior_shape + curvature * rate * rate
                change = (prior_shape + rate * (gradient - prior_rate - end)) / evidence[row]
                rate *= 1 + change if change > 0 else 1 / (1 - change)
                if abs(change) < 1e-9:
                    break
            base[row] = rate
        event_terms[row] = _event_terms(base[row], 0.0, excess, excess, is_daily)
