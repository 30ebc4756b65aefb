"""Draws every kind of picture from the flights that left New York in 2013: `pictures.py <file>`."""

import sys

import numpy as np
from flights import flights
from matplotlib.figure import Figure

import statkern as stk

table = flights().drop_null()
figure = Figure((16, 9), layout="constrained")
axes = iter(figure.subplots(2, 3).flat)

on_time = table["arr_delay"].to_numpy() <= 15
prior = stk.Beta(2, 2)
posteriors = [prior.posterior(on_time[:seen].sum(), seen) for seen in (10, 100)]
stk.plot.distribution(prior, *posteriors, labels=["prior", "10 flights", "100 flights"], ax=next(axes))

by_carrier = stk.Contingency().update(table["carrier"], on_time)
counts = by_carrier.table
stk.plot.rates(stk.compare_rates(counts[:, 1], counts.sum(1), labels=by_carrier.x_labels), ax=next(axes))

stk.plot.histogram(table["air_time"], range=(0, 400), bins=40, ax=next(axes))

numbers = table.select(["distance", "air_time", "dep_delay", "arr_delay", "hour", "month"])
stk.plot.correlation(numbers, ax=next(axes))

trips = table.select(["distance", "air_time"])
stk.plot.clusters(stk.GaussianMixture(4, random_state=0).fit(trips), trips, ax=next(axes))

standardised = (np.asarray(numbers) - stk.mean(numbers, 0)) / stk.std(numbers, 0)
stk.plot.explained_variance(stk.PCA().fit(standardised), ax=next(axes))

figure.savefig(sys.argv[1])
