import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from sketchcore.tensor import CompressedProduct, largest_products


def planted():
    rng = np.random.default_rng(0)
    x, y = 0.01 * rng.standard_normal((300, 20)), 0.01 * rng.standard_normal((500, 20))
    x[[7, 100, 299], [0, 1, 2]] = 3, -2, 1.5
    y[[499, 0, 42], [0, 1, 2]] = 1
    return x, y


@pytest.mark.parametrize("form", [np.asarray, np.float32, csr_array])
def test_finds_the_largest_entries_with_their_exact_values(form):
    x, y = planted()
    found = largest_products(form(x), form(y), k=3, size=1000)
    assert (found.rows.tolist(), found.columns.tolist()) == ([7, 100, 299], [499, 0, 42])
    assert_allclose(found.values, (x @ y.T)[found.rows, found.columns], rtol=1e-6)
    assert found.noise == pytest.approx(np.linalg.norm(x @ y.T) / np.sqrt(1000), rel=0.1)


def test_summed_tensor_sketches_hold_every_entry_of_the_product():
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((3, 50)), rng.standard_normal((4, 50))
    assert_allclose(CompressedProduct(x, y, size=4096).estimate(*np.indices((3, 4))), x @ y.T)


def test_a_small_product_gives_a_short_list():
    assert largest_products([[1, 2]], [[3, 4], [0, -1]], k=5, size=64, seed=np.int64(0)).values.tolist() == [11, -2]


@pytest.mark.parametrize(
    ("x", "y", "settings", "message"),
    [
        ([[1, 2]], [[1]], {}, "equally wide"),
        ([[np.nan]], [[1]], {}, "finite"),
        ([[1e200]], [[1e200]], {}, "overflows"),
        (np.ones((0, 1)), [[1]], {}, "number of rows"),
        ([[1]], [[1]], {"k": 0}, "k must be"),
        ([[1]], [[1]], {"seed": None}, "seed must be"),
        (np.ones((10**5, 1)), np.ones((10**5, 1)), {"size": 2}, "the limit is"),
    ],
)
def test_bad_input_is_refused(x, y, settings, message):
    with pytest.raises(ValueError, match=message):
        largest_products(x, y, **settings)
