"""The statistics under machine learning, as fast and exact compiled kernels.

Rows are observations, in NumPy arrays, lists, or pandas, polars and Arrow tables. Each name has its own help.

- Statistics: `mean`, `var`, `cov`, `corr`, `rank`, `histogram`, `KDE`.
- Over batches: `Moments`, `Covariance`, `GroupedMoments`, `Counts`, `Contingency`, `Histogram`, `Profile`.
- Information: `entropy`, `kl_divergence`, `label_entropy`, `mutual_information`, `HuffmanCode`.
- Probability: `Normal`, `Beta`, `Binomial`, `Discrete` and other distributions; `statkern.special`.
- Inference: `mean_interval`, `proportion_interval`, `t_test`, `compare_rates`, `ThompsonSampler`.
- Models, with scikit-learn's interface: `knn`, `KMeans`, `GaussianMixture`, `PCA`, `NaiveBayes`.
- Tools: `save`, `load`, `Batches`, `set_num_threads`, `statkern.plot`, `statkern.dask`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from statkern._kernels.runtime import cpu as _cpu
from statkern.runtime import *

if TYPE_CHECKING:
    from statkern import dask as dask
    from statkern import plot as plot
    from statkern import reference as reference
    from statkern import special as special
    from statkern.bayes import *
    from statkern.cluster import *
    from statkern.coding import *
    from statkern.decomposition import *
    from statkern.density import *
    from statkern.distributions import *
    from statkern.errors import *
    from statkern.estimation import *
    from statkern.groups import *
    from statkern.information import *
    from statkern.labels import *
    from statkern.mixture import *
    from statkern.moments import *
    from statkern.naive_bayes import *
    from statkern.neighbors import *
    from statkern.parts import *
    from statkern.profile import *
    from statkern.ranks import *
    from statkern.selection import *
    from statkern.storage import *

__version__ = _cpu.version

# A topic is imported when one of its names is first used, so that a program pays only for what it calls.
_NAMES = {
    "bayes": """
        BetaBinomialMixture BetaMixture RateComparison ThompsonSampler compare_rates expected_loss odds
        posterior_odds prob_best prob_greater probability
    """,
    "cluster": "KMeans kmeans_plusplus",
    "coding": "HuffmanCode",
    "decomposition": "PCA",
    "density": "KDE Histogram histogram",
    "distributions": """
        Bernoulli Beta BetaBinomial Binomial Dirichlet Discrete Gamma Multinomial MultivariateNormal
        Normal
    """,
    "errors": "ConvergenceWarning NotFittedError",
    "estimation": """
        Interval TestResult binomial_test corr_test hoeffding_bound hoeffding_epsilon
        hoeffding_sample_size mean_interval odds_ratio proportion_interval proportions_sample_size
        proportions_test t_test z_test
    """,
    "groups": "GroupedMoments",
    "information": "cross_entropy entropy js_divergence kl_divergence",
    "labels": "Contingency Counts conditional_entropy label_entropy mutual_information",
    "mixture": "GaussianMixture SoftKMeans",
    "moments": "Covariance Moments corr cov kurtosis mean sem skew std var",
    "naive_bayes": "BernoulliNB CategoricalNB GaussianNB MultinomialNB NaiveBayes",
    "neighbors": """
        DistanceContrast KNeighborsClassifier KNeighborsRegressor NearestNeighbors Neighbors
        distance_contrast knn
    """,
    "parts": "Batches Progress",
    "profile": "Profile",
    "ranks": "rank",
    "runtime": "get_include get_num_threads set_num_threads show_config",
    "selection": "SelectByInformation mutual_information_scores",
    "storage": "load save",
}
_TOPICS = {name: topic for topic, names in _NAMES.items() for name in names.split()}
_NAMESPACES = ("dask", "plot", "reference", "special")

# Type checkers follow the imports above, and so still report a misspelt name.
if not TYPE_CHECKING:
    __all__ = sorted(_TOPICS)

    def __getattr__(name):
        if name in _NAMESPACES:
            return import_module(f"statkern.{name}")
        if name not in _TOPICS:
            raise AttributeError(f"module 'statkern' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"statkern.{_TOPICS[name]}"), name)
        return value

    def __dir__():
        return [*__all__, *_NAMESPACES, "__version__"]
