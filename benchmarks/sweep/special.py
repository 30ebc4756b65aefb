from functools import partial

import numpy as np
import scipy.special as sp

from benchmarks.sweep import case
from benchmarks.sweep.inputs import NotThisForm
from statkern import special

# Each function's arguments: s is a shape from 1 to 255, p a probability, and z a normal score.
KINDS = {
    "s": "gammaln digamma",
    "ss": "betaln gammainc gammaincc log_gammainc log_gammaincc",
    "ns": "log_binom",
    "sp": "gammaincinv gammainccinv",
    "ssp": "betainc betaincc log_betainc log_betaincc betaincinv betainccinv",
    "sspq": "betainc_xy log_betainc_xy",
    "z": "ndtr log_ndtr",
    "p": "ndtri",
}
SCALES = {"s": lambda x: x, "n": lambda x: x + 255, "p": lambda x: x / 256, "z": lambda x: x / 32 - 4}
# All share one loop over dtypes and strides, so these stand for the others in every form.
IN_EVERY_FORM = ("gammaln", "ndtr")


def by_scipy(name):
    if name == "log_binom":
        return lambda n, k: -np.log1p(n) - sp.betaln(n - k + 1, k + 1)
    if name.endswith("_xy"):
        return lambda a, b, x, _: by_scipy(name.removesuffix("_xy"))(a, b, x)
    return getattr(sp, name, None) or (lambda *x: np.log(getattr(sp, name.removeprefix("log_"))(*x)))


def function(name, kinds, data):
    if name not in IN_EVERY_FORM and data.form != type(data.form)():
        raise NotThisForm
    x = [data.hold(SCALES[kind](data.numbers())) for kind in kinds.removesuffix("q")]
    x += [1 - x[-1]] if kinds.endswith("q") else []
    return partial(getattr(special, name), *x), {"SciPy": partial(by_scipy(name), *x)}


for kinds, names in KINDS.items():
    for name in names.split():
        largest = 1e4 if "inv" in name else 1e5 if "inc" in name else 1e8
        case(f"special.{name}", largest=largest)(partial(function, name, kinds))
