"""The five hot loops on New York's flights of 2013, timed beside NumPy, SciPy and scikit-learn."""

import time
import timeit

import numpy as np
import scipy.special
import scipy.stats
import sklearn.cluster
import sklearn.neighbors
from flights import flights

import statkern as stk


def race(ours, peer_name, peer, repeat=3):
    """Prints the best time of each, and returns our result."""
    times = []
    for function in (ours, peer):
        time.sleep(0.15)  # Until the other library's threads have stopped spinning.
        times.append(min(timeit.repeat(function, number=1, repeat=repeat)))
    mine, theirs = (1e3 * seconds for seconds in times)
    print(f"   statkern {mine:.2f} ms, {peer_name} {theirs:.2f} ms: {theirs / mine:.1f}x")
    return ours()


stk.show_config()
table = flights().drop_null()
names = ["dep_delay", "arr_delay", "air_time", "distance", "sched_dep_time", "month"]
X = np.column_stack([table[name] for name in names]).astype(float)
print(f"\n{len(X):,} complete flights")

print("\n1. Moments: the covariance of six columns")
cov = race(lambda: stk.cov(X), "NumPy", lambda: np.cov(X, rowvar=False))
delay = stk.Moments(order=4).update(table["arr_delay"])
print(
    f"   Arrivals are {delay.mean():.1f} ± {delay.std():.1f} minutes late, with a skew of {delay.skew():.1f}."
)
print(
    f"   Their correlation with the delay at departure is {cov[0, 1] / np.sqrt(cov[0, 0] * cov[1, 1]):.3f}."
)

print("\n2. Entropy: where each aircraft flies")
trips = stk.Contingency().update(table["tailnum"], table["dest"]).table
bits = race(
    lambda: stk.entropy(trips, base=2, axis=1), "SciPy", lambda: scipy.stats.entropy(trips, base=2, axis=1)
)
left = stk.mean(bits, weights=trips.sum(1))
print(
    f"   A destination holds {stk.entropy(trips.sum(0), base=2):.2f} bits, and {left:.2f} given the aircraft."
)

print("\n3. Nearest neighbours: the 10 most similar flights to each of 10,000")
scaled = (X - stk.mean(X, 0)) / stk.std(X, 0)
known = np.arange(len(X)) % (len(X) // 10_000) > 0
data, queries = np.delete(scaled[known], 1, 1), np.delete(scaled[~known], 1, 1)[:10_000]
_, nearest = race(
    lambda: stk.knn(data, queries, 10),
    "scikit-learn",
    lambda: sklearn.neighbors.NearestNeighbors(n_neighbors=10, n_jobs=-1).fit(data).kneighbors(queries),
    repeat=2,
)
errors = stk.mean(X[known, 1][nearest], axis=1) - X[~known, 1][:10_000]
print(f"   They predict its arrival delay to within {stk.mean(abs(errors)):.1f} minutes on average.")

print("\n4. k-means: five kinds of flight")
model = race(
    lambda: stk.KMeans(5, random_state=0).fit(scaled),
    "scikit-learn",
    lambda: sklearn.cluster.KMeans(5, random_state=0).fit(scaled),
)
kinds = stk.GroupedMoments().update(model.labels_, X)
for count, (_, late, _, miles, leaves, month) in sorted(
    zip(kinds.counts, kinds.mean().tolist(), strict=True)
):
    when = f"near {leaves // 100:2.0f}:00 in month {month:.0f}"
    print(f"   {count:7,} flights of {miles:5,.0f} miles, {when}, arriving {late:+4.0f} minutes")

print("\n5. Log-beta: the evidence for 100 priors on how often an aircraft is on time")
record = stk.Contingency().update(table["tailnum"], X[:, 1] <= 15).table
strength, rate = np.geomspace(1, 1000, 100)[:, None], record[:, 1].sum() / len(X)
a, b = strength * rate, strength * (1 - rate)


def evidence(betaln):
    return (betaln(a + record[:, 1], b + record[:, 0]) - betaln(a, b)).sum(1)


best = race(lambda: evidence(stk.special.betaln), "SciPy", lambda: evidence(scipy.special.betaln)).argmax()
print(
    f"   The best is Beta({a[best, 0]:.0f}, {b[best, 0]:.0f}): a prior worth {strength[best, 0]:.0f} flights."
)
