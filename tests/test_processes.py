"""Base measures, and what the three processes have in common."""

import pickle
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from mixlit import DirichletProcess, GammaProcess, KraftProcess
from mixlit.data.partitions import Intervals
from mixlit.processes.base_measure import base_log_masses, base_points
from mixlit.processes.kraft import kraft_cdf


def tilted(t):
    return 0.5 + t


PROCESSES = {
    "dirichlet": DirichletProcess(),
    "dirichlet with an atom": DirichletProcess([(2, tilted), (1, 0.3)], mass=5),
    "gamma": GammaProcess(stats.beta(2, 2), mass=3, weight=(1, 5)),
    "kraft": KraftProcess(),
    "centred kraft": KraftProcess(2.5, base=tilted),
    "free kraft": KraftProcess(splits=lambda r, k: (r + k / 2**r, 2)),
}
each_process = pytest.mark.parametrize("process", PROCESSES.values(), ids=PROCESSES)
OUTCOMES = np.array([c for c in product(range(5), repeat=4) if sum(c) == 4])


@each_process
def test_deep_draws_are_exact_and_seeded(process):
    draws = process.sample(3, 14, random_state=0)
    assert draws.exact and draws.has_cells([Intervals.dyadic(14)])
    np.testing.assert_allclose(special.logsumexp(draws.log_masses, axis=1), 0, atol=1e-10)
    assert np.isfinite(process.marginal(14).logpdf(draws.log_masses)).all()
    np.testing.assert_array_equal(process.sample(2, 3, 1).values, process.sample(2, 3, 1).values)


@each_process
def test_count_probabilities_sum_to_one_and_match_merged_draws(process):
    probability = np.exp(process.marginal(2).logpmf(OUTCOMES))
    np.testing.assert_allclose(probability.sum(), 1, rtol=1e-12)
    counts = process.sample(20_000, 4, random_state=0).coarsen(2).draw(4, random_state=1).counts
    seen = (counts[:, None] == OUTCOMES).all(axis=2).sum(axis=0)
    assert stats.chisquare(seen, probability * 20_000).pvalue > 0.001


@each_process
def test_means_are_projective(process):
    np.testing.assert_allclose(process.marginal(9).mean().reshape(4, -1).sum(1), process.marginal(2).mean())


@each_process
def test_sampler_agrees_with_density(process):
    logit = np.linspace(-60, 60, 24_001)
    logs = special.log_expit(np.c_[logit, -logit])
    mass = np.exp(process.marginal(1).logpdf(logs) + logs.sum(axis=1)) * 0.005
    np.testing.assert_allclose(mass.sum(), 1)
    drawn = process.sample(5000, 3, random_state=0).coarsen(1).log_masses @ [1, -1]
    assert stats.kstest(drawn, lambda t: np.interp(t, logit, mass.cumsum() - mass / 2)).pvalue > 0.001


@each_process
@pytest.mark.parametrize("depth", [0, -1, 2.5, 21, "3"])
def test_bad_depths_are_refused(process, depth):
    with pytest.raises(ValueError, match="depth"):
        process.sample(1, depth)
    with pytest.raises(ValueError, match="depth"):
        process.marginal(depth)


@pytest.mark.parametrize("process", [DirichletProcess(), GammaProcess(), KraftProcess()])
def test_default_processes_can_be_pickled(process):
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(process)).marginal(3).shapes, process.marginal(3).shapes
    )


@given(st.floats(1, 6), st.floats(1, 6), st.integers(1, 9))
def test_a_density_and_its_distribution_give_the_same_cells(a, b, depth):
    by_density = base_log_masses(lambda t: 7 * t ** (a - 1) * (1 - t) ** (b - 1), depth)
    np.testing.assert_allclose(
        np.exp(by_density), np.exp(base_log_masses(stats.beta(a, b), depth)), atol=1e-9
    )


@pytest.mark.parametrize(
    ("base", "expected"),
    [
        (0, [1, 0, 0, 0]),
        (0.5, [0, 0, 1, 0]),
        (stats.bernoulli(0.25), [0.75, 0, 0, 0.25]),
        (stats.Uniform(a=0.25, b=0.75), [0, 0.5, 0.5, 0]),
        (lambda t: 3, [0.25] * 4),
        ([(1, [(1, 0.1), (3, 0.9)]), (1, None)], [0.25, 0.125, 0.125, 0.5]),
    ],
)
def test_atoms_mixtures_and_empty_cells(base, expected):
    np.testing.assert_allclose(DirichletProcess(base, mass=2).shapes(2), 2 * np.array(expected), atol=1e-14)
    points = base_points(base, 4000, np.random.default_rng(0))
    np.testing.assert_allclose(np.histogram(points, 4, (0, 1))[0] / 4000, expected, atol=0.03)
    for process in DirichletProcess(base, mass=50), GammaProcess(base, 50, weight=(1, 2)):
        assert np.all((process.sample(4, 2, random_state=0).masses > 0) == (np.array(expected) > 0))


def test_a_base_on_the_line_takes_its_own_intervals():
    cells = Intervals.from_edges([-3, -1, 0, 3], name="score")
    process = DirichletProcess(stats.norm(), mass=4)
    np.testing.assert_allclose(
        process.marginal(cells).mean(), np.diff(stats.norm.cdf([-np.inf, -1, 0, np.inf]))
    )
    assert process.sample(2, cells).has_cells([cells])


@given(st.floats(1e-3, 1e3))
def test_the_stick_is_used_up_exactly(mass):
    _, log_weights, log_rest = DirichletProcess(mass=mass).stick_breaking(3, 50, random_state=0)
    np.testing.assert_allclose(special.logsumexp(np.c_[log_weights, log_rest], axis=1), 0, atol=1e-12)


def test_concentrations_may_be_a_number_a_sequence_or_a_function():
    for concentration in 3, [3, 3, 3], np.full(2, 3), lambda r: 3:
        np.testing.assert_allclose(KraftProcess(concentration).marginal(2).shapes, 3)


def test_free_splits_sit_at_their_dyadic_points():
    law = KraftProcess(splits=lambda r, k: (k, 10 * r)).marginal(2)
    np.testing.assert_array_equal(law.shapes, [1, 10, 1, 20, 3, 20])


def test_a_weight_is_kept_at_its_coarsest_level():
    process = GammaProcess(weight=lambda t: np.where(t < 0.5, 1, 4), level=6)
    assert process.weight_depth == 1
    np.testing.assert_allclose(process.marginal(2).rates, [1, 1, 0.25, 0.25])


def test_gamma_draws_above_the_level_of_the_weight_are_merged_draws():
    process = GammaProcess(mass=2, weight=np.arange(1, 9))
    np.testing.assert_allclose(process.sample(5, 1, 0).values, process.sample(5, 3, 0).coarsen(1).values)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: DirichletProcess(mass=0), "mass"),
        (lambda: DirichletProcess(mass=np.nan), "mass"),
        (lambda: DirichletProcess("uniform"), "base must be"),
        (lambda: DirichletProcess([0.2, 0.8]), "base must be"),
        (lambda: DirichletProcess([(-1, None)]), "weight of each part"),
        (lambda: DirichletProcess(5).sample(1, 2), "outside"),
        (lambda: DirichletProcess(stats.expon()).sample(1, 2), "outside"),
        (lambda: DirichletProcess(lambda t: t - 0.5).sample(1, 2), "not negative"),
        (lambda: DirichletProcess(lambda t: 0).sample(1, 2), "positive, finite integral"),
        (lambda: DirichletProcess(lambda t: 1 / t).sample(1, 2), "positive, finite integral"),
        (lambda: DirichletProcess(0.3).marginal(2), "no density"),
        (lambda: GammaProcess(0.3).marginal(2), "no density"),
        (lambda: GammaProcess(weight=(1, 2, 3)), "1, 2, 4, 8"),
        (lambda: GammaProcess(weight=(1, 0)), "positive"),
        (lambda: GammaProcess(weight=tilted), "needs `level`"),
        (lambda: GammaProcess(weight=(1, 2), level=2), "needs 4 weights"),
        (lambda: KraftProcess(-1), "concentration"),
        (lambda: KraftProcess([1, 2]).marginal(3), "too few"),
        (lambda: KraftProcess(2, splits=lambda r, k: (1, 1)), "one or the other"),
        (lambda: KraftProcess(splits=lambda r, k: (1, 0)).marginal(1), "positive"),
        (lambda: kraft_cdf([[0.5], [0.5]]), "level 2 needs 2"),
    ],
)
def test_bad_input_names_its_cause(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
