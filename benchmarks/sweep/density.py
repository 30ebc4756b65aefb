from functools import partial

import boost_histogram as bh
import numpy as np
import scipy.stats
from KDEpy import FFTKDE

import statkern as stk
from benchmarks.sweep import case, exempt

UNEVEN = np.geomspace(1, 256, 65)


def counting_peers(x, weights, axis):
    def boost(threads):
        return lambda: bh.Histogram(axis).fill(np.asarray(x), weight=weights, threads=threads).values()

    return {"boost-histogram": boost(None), "boost-histogram, threaded": boost(stk.get_num_threads())}


@case("histogram, 256 bins", takes="weights missing")
def even(data):
    x, weights = data.column(), data.weights()
    peers = counting_peers(x, weights, bh.axis.Regular(256, 0, 256))
    peers["bincount"] = "int" in data.form.dtype and partial(np.bincount, x, minlength=256)
    return partial(stk.histogram, x, 256, (0, 256), weights), peers


@case("histogram, uneven bins", takes="weights missing", largest=1e7)
def uneven(data):
    x, weights = data.column(), data.weights()
    peers = counting_peers(x, weights, bh.axis.Variable(UNEVEN))
    peers["NumPy"] = partial(np.histogram, x, UNEVEN, weights=weights)
    return partial(stk.histogram, x, UNEVEN, weights=weights), peers


@case("histogram, automatic bins", largest=1e7)
def automatic(data):
    x = data.column()
    return partial(stk.histogram, x, "auto"), {"NumPy": partial(np.histogram, x, "auto")}


@case("Histogram.update", takes="weights missing")
def update(data):
    x, weights, theirs = data.column(), data.weights(), bh.Histogram(bh.axis.Regular(50, 0, 256))
    peers = {"boost-histogram": lambda: theirs.fill(np.asarray(x), weight=weights)}
    return partial(stk.Histogram(50, (0, 256)).update, x, weights), peers


@case("Histogram.push", largest=100)
def push(data):
    peers = {"boost-histogram": partial(bh.Histogram(bh.axis.Regular(50, 0, 256)).fill, 3.5)}
    return partial(stk.Histogram(50, (0, 256)).push, 3.5), peers


@case("Histogram.merge", covers="Histogram.density", largest=100)
def merge(data):
    ours, theirs = (
        stk.Histogram(50, (0, 256)).update([3]),
        bh.Histogram(bh.axis.Regular(50, 0, 256)).fill([3]),
    )
    peers = {"boost-histogram": lambda: (h := theirs + theirs).values() / (h.sum() * h.axes[0].widths)}
    return lambda: ours.copy().merge(ours).density(), peers


@case("KDE.fit", takes="weights")
def fit(data):
    x, weights = data.column(), data.weights()
    peers = {"SciPy": lambda: scipy.stats.gaussian_kde(np.asarray(x), weights=weights)}
    return partial(stk.KDE().fit, x, weights=weights), peers


@case("KDE.grid", takes="weights")
def grid(data):
    x, weights = data.column(), data.weights()
    points = stk.KDE(4).fit(x, weights=weights).grid(1024).points
    peers = {"KDEpy": lambda: FFTKDE(bw=4).fit(np.asarray(x), weights).evaluate(points)}
    return lambda: stk.KDE(4).fit(x, weights=weights).grid(1024), peers


@case("KDE.pdf, at 8 points", takes="weights", covers="KDE.logpdf", largest=1e6)
def pdf(data):
    x, weights, points = data.column(), data.weights(), np.linspace(90, 160, 8)
    theirs = scipy.stats.gaussian_kde(np.asarray(x), weights=weights)
    return partial(stk.KDE().fit(x, weights=weights).pdf, points), {"SciPy": partial(theirs, points)}


exempt("KDE.sample Histogram.copy")
