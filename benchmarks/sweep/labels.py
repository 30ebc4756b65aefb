from collections import Counter
from functools import cache, partial

import numpy as np
import pandas as pd
import pyarrow.compute as pc

import statkern as stk
from benchmarks.sweep import case, exempt
from benchmarks.sweep.inputs import Form, NotThisForm

KINDS = ("20 integers", "many integers", "20 words", "many words")


@cache
def _vocabulary(levels):
    return np.char.add("c", np.random.default_rng(0).integers(10**9, size=levels).astype("U9"))


def keys_of(data, kind, whole=False):
    """Many are a quarter of the rows. Integers come in the form's dtype, floats too."""
    levels = 20 if kind.startswith("20") else max(data.size // 4, 20)
    codes = data.codes(levels)
    if "integers" in kind:
        is_typed = data.container == "numpy" and not data.weighted and data.form.layout == "C"
        return data.hold(codes, dtype=None if is_typed else "int64", whole=whole)
    if data.size > 1e7 or (data.container == "numpy" and data.form != Form()):
        raise NotThisForm
    words = _vocabulary(levels)[codes]
    return data.hold(words, dtype=words.dtype, whole=whole)


def counting_peers(data, x, weights):
    if data.container == "arrow":
        return {"pyarrow": partial(pc.value_counts, x)}
    if data.container != "numpy":
        return {data.container: partial(x.value_counts, sort=False)}
    return {
        "bincount": x.dtype.kind in "iu" and partial(np.bincount, x, weights),
        "unique": weights is None and partial(np.unique, x, return_counts=True),
        "pandas": lambda: np.bincount(pd.factorize(x)[0] + 1, weights),
    }


def counts(kind, data):
    x, weights = keys_of(data, kind), data.weights()
    return lambda: stk.Counts().update(x, weights).counts, counting_peers(data, x, weights)


for kind in KINDS:
    case(f"Counts.update, {kind}", takes="weights missing")(partial(counts, kind))


def entropy_by_hand(counts):
    shares = counts[counts > 0] / counts.sum()
    return -shares @ np.log(shares)


def table_by_hand(x, y, weights):
    return np.bincount(np.asarray(x, np.intp) * 20 + np.asarray(y), weights, 400).reshape(20, 20)


def information_by_hand(table):
    return entropy_by_hand(table.sum(0)) + entropy_by_hand(table.sum(1)) - entropy_by_hand(table)


@case("label_entropy", takes="weights", covers="Counts.entropy")
def label_entropy(data):
    x, weights = data.labels(20), data.weights()
    peers = {"bincount": lambda: entropy_by_hand(np.bincount(np.asarray(x), weights))}
    return partial(stk.label_entropy, x, weights=weights), peers


def of_pairs(ours, read, data):
    x, y, weights = data.labels(20), data.labels(20), data.weights()
    return partial(ours, x, y, weights=weights), {"bincount": lambda: read(table_by_hand(x, y, weights))}


def contingency(x, y, weights):
    return stk.Contingency().update(x, y, weights).table


for name, ours, read in [
    ("mutual_information", stk.mutual_information, information_by_hand),
    (
        "conditional_entropy",
        stk.conditional_entropy,
        lambda t: entropy_by_hand(t) - entropy_by_hand(t.sum(0)),
    ),
    ("Contingency.update", contingency, np.asarray),
]:
    case(name, takes="weights")(partial(of_pairs, ours, read))


@case(
    "Contingency.from_table, and reads",
    covers=" ".join(
        f"Contingency.{read}"
        for read in ("mutual_information", "conditional_entropy", "joint_entropy", "conditional", "pairs")
    ),
    largest=1e4,
)
def contingency_reads(data):
    table = data.hold(np.rint(data.numbers(columns=int(data.size**0.5))))

    def ours():
        held = stk.Contingency.from_table(table)
        measures = held.mutual_information(), held.conditional_entropy(), held.joint_entropy()
        return measures, held.conditional(), held.pairs()

    def by_hand():
        cells = np.asarray(table, float)
        joint, places = entropy_by_hand(cells), cells.nonzero()
        measures = information_by_hand(cells), joint - entropy_by_hand(cells.sum(0)), joint
        return measures, cells / cells.sum(0), places, cells[places]

    return ours, {"NumPy": by_hand}


@case("Counts.merge", covers="Counts.to_dict Contingency.merge", largest=1e4)
def merge(data):
    parts = [stk.Counts().update(keys_of(data, "many words")) for _ in range(2)]
    first, second = (Counter(part.to_dict()) for part in parts)
    return lambda: (parts[0] + parts[1]).to_dict(), {"Counter": lambda: first + second}


@case("Counts.push", covers="Contingency.push", largest=1e4)
def push(data):
    labels = data.codes(20).tolist()

    def ours():
        held = stk.Counts()
        for label in labels:
            held.push(label)
        return held.counts

    def by_counter():
        held = Counter()
        for label in labels:
            held.update((label,))

    return ours, {"Counter": by_counter}


exempt("Counts.copy Contingency.copy")
