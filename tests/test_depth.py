"""Fine depths do not freeze the fit, and a fit can be followed across depths."""

import numpy as np
import pytest

from mixlit import DirichletProcess, GammaProcess, Histograms, KraftProcess, ProcessMixture
from mixlit.estimators.depth_path import depth_path

PAIRS = {
    "tilt": (DirichletProcess(), DirichletProcess(lambda t: 0.5 + t)),
    "bowl": (DirichletProcess(), DirichletProcess(lambda t: 1 + 0.5 * np.cos(2 * np.pi * t))),
    "wave": (DirichletProcess(), DirichletProcess(lambda t: 1 + 0.5 * np.sin(8 * np.pi * t))),
    "weighted": (GammaProcess(None, 1, (1, 4)), GammaProcess(lambda t: 0.5 + t, 1, (3, 1))),
    "squares": (KraftProcess(), KraftProcess(lambda r: 2 * r**2)),
    "powers": (KraftProcess(lambda r: 2.0**r), KraftProcess(lambda r: 1.5 * 2.0**r)),
}
CLASSES = np.arange(60) // 30
# Each pair, under each family that contains it.
CASES = [(pair, "kraft") for pair in PAIRS if pair != "weighted"]
CASES += [(pair, family) for pair in ("tilt", "bowl", "wave") for family in ("dirichlet", "gamma")]
CASES += [("weighted", "gamma")]


def simulated(pair, seed, depth=10):
    rng = np.random.default_rng(seed)
    return Histograms.concat([process.sample(30, depth, rng) for process in PAIRS[pair]])


def accuracy(labels):
    return max(np.mean(labels == CLASSES), np.mean(labels == 1 - CLASSES))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("pair", "family"), CASES)
def test_two_classes_at_depth_ten(pair, family, seed):
    assert (
        accuracy(ProcessMixture(2, family=family, random_state=seed).fit_predict(simulated(pair, seed)))
        >= 0.98
    )


@pytest.mark.parametrize(
    ("pair", "family", "seed"),
    [(*case, 3 + j) for j, case in enumerate(CASES) if case[1] == "kraft" or case[0] == "tilt"],
)
def test_the_two_classes_are_found_unasked(pair, family, seed):
    model = ProcessMixture(family=family, random_state=seed)
    assert accuracy(model.fit_predict(simulated(pair, seed))) >= 0.98 and model.n_components_ == 2


def test_a_path_keeps_its_clusters_numbers():
    units = Histograms.concat([KraftProcess(lambda r, c=c: c * r**2).sample(20, 6, c) for c in (1, 6, 36)])
    model = ProcessMixture(3, temperature=1, random_state=0)
    path = depth_path(model, units, [6, 4, 5])
    assert list(path.depths) == [4, 5, 6] and not hasattr(model, "components_")
    assert np.mean(path.labels == path.labels[-1]) > 0.95
    np.testing.assert_allclose(path.weights, path.proba.mean(axis=1), atol=0.01)
    np.testing.assert_array_equal(path.labels[-1], path.models[-1].predict(units))


@pytest.mark.parametrize(("k", "depths"), [("auto", None), ([2, 3], None), (2, []), (2, [0]), (2, [4])])
def test_a_path_refuses_what_it_cannot_follow(k, depths):
    with pytest.raises(ValueError, match="a path needs"):
        depth_path(ProcessMixture(k), simulated("tilt", 0, 3), depths)
