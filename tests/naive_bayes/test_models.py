"""What the five models share: conventions, parameters, errors, sources and saved states."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import naive_bayes as sklearn

import statkern as stk
from statkern.estimator.sources import ArraySource
from tests.naive_bayes.data import assert_same_model, counts, each_model, each_sparse_model, sent
from tests.support import check_sklearn_estimator

pytestmark = pytest.mark.any_tier
X, y = counts(60, 4)


@each_model
def test_passes_the_checks_of_scikit_learn(make):
    check_sklearn_estimator(make())


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("GaussianNB", {"priors": [0.2, 0.3, 0.5], "var_smoothing": 0}),
        ("MultinomialNB", {"alpha": np.array([0.1, 1, 2, 3]), "fit_prior": False}),
        ("MultinomialNB", {"class_prior": [1, 1, 4]}),
        ("BernoulliNB", {"binarize": 1.0}),
        ("BernoulliNB", {"binarize": None}),
        ("CategoricalNB", {"min_categories": [2, 6, 4, 9]}),
    ],
)
def test_parameters_mean_what_they_do_in_scikit_learn(name, options):
    rows = X / 3 if options.get("binarize", 0) is None else X
    ours, theirs = (getattr(package, name)(**options).fit(rows, y) for package in (stk, sklearn))
    np.testing.assert_allclose(ours.predict_proba(rows), theirs.predict_proba(rows), rtol=1e-12)


def test_alpha_is_raised_unless_it_is_forced():
    assert_same_model(
        stk.MultinomialNB(alpha=0, force_alpha=False).fit(np.eye(2), [0, 1]),
        stk.MultinomialNB(alpha=1e-10).fit(np.eye(2), [0, 1]),
        [[1, 1]],
    )


def test_smoothing_follows_each_columns_variance():
    rows = X * [1, 10, 100, 1000]
    model = stk.GaussianNB(var_smoothing=0.5).fit(rows, y)
    np.testing.assert_allclose(model.epsilon_, rows.var(0) / 2, rtol=1e-14)
    np.testing.assert_allclose(model.var_[1], rows[y == 1].var(0) + rows.var(0) / 2, rtol=1e-14)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (stk.GaussianNB(priors=[0.5, 0.5]), "priors must have a value for each of 3"),
        (stk.GaussianNB(priors=[0.5, 0.5, 0.5]), "priors must sum to 1"),
        (stk.GaussianNB(var_smoothing=-1), "var_smoothing"),
        (stk.MultinomialNB(alpha=-1), "alpha"),
        (stk.MultinomialNB(alpha=[1, 1]), "each of 4 columns"),
        (stk.MultinomialNB(class_prior=[0, 0, 0]), "positive sum"),
        (stk.MultinomialNB(fit_prior="no"), "fit_prior"),
        (stk.BernoulliNB(binarize=-1), "binarize"),
        (stk.BernoulliNB(binarize=None), "between 0 and 1 when binarize is None"),
        (stk.CategoricalNB(min_categories=1.5), "min_categories"),
        (stk.CategoricalNB(min_categories=10**7), "that a table may have"),
        (stk.NaiveBayes("poisson"), "kinds must be one of"),
        (stk.NaiveBayes({"age": "gaussian"}), "'age', which X lacks"),
        (stk.NaiveBayes(["gaussian"]), "a list of 4"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(X, y)


@pytest.mark.parametrize(
    ("make", "value"),
    [
        *((stk.GaussianNB, value) for value in (np.nan, -np.inf)),
        *((stk.MultinomialNB, value) for value in (np.nan, np.inf, -1)),
        *((stk.BernoulliNB, value) for value in (np.nan, np.inf)),
        *((stk.CategoricalNB, value) for value in (np.nan, np.inf, -1, 1e300)),
    ],
)
def test_a_bad_cell_is_named_and_the_model_is_kept(make, value):
    model, bad = make().fit(X, y), X.copy()
    bad[5, 2] = value
    for weights in (None, np.arange(60) != 5):
        with pytest.raises(ValueError, match="row 5, column 2"):
            model.partial_fit(bad, y, sample_weight=weights)
    with pytest.raises(ValueError, match="row 5, column 2"):
        model.predict(bad)
    with pytest.raises(ValueError, match=r"row must .* index 2"):
        model.predict_one(bad[5])
    assert_same_model(model, make().fit(X, y), X, 0)


def test_sums_and_tables_past_the_limits_are_refused():
    with pytest.raises(ValueError, match="NaiveBayes takes any labels"):
        stk.CategoricalNB().fit([[0], [10**12]], [0, 1])
    with pytest.raises(ValueError, match="counts in X must have a finite sum"):
        stk.MultinomialNB().fit([[1e308], [1e308]], [0, 0])
    with pytest.raises(ValueError, match="sample_weight must have a finite sum"):
        stk.GaussianNB().fit([[1], [2]], [0, 1], [1e308, 1e308])


@each_model
def test_listed_classes_close_the_list(make):
    model = make().partial_fit(X, y, classes=[3, 2, 1, 0])
    np.testing.assert_allclose(model.predict_proba(X)[:, :3], make().fit(X, y).predict_proba(X), rtol=1e-13)
    assert not model.predict_proba(X)[:, 3].any()
    with pytest.raises(ValueError, match="class 4, which classes does not list"):
        sent(model).partial_fit(X, y + 2)
    assert model.partial_fit(X, y + 1).class_count_.tolist() == [20, 40, 40, 20]


@each_model
def test_names_are_kept_and_rows_are_matched_by_them(make):
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = make().fit(frame, y).partial_fit(X, y)
    assert model.feature_names_in_.tolist() == list("abcd")
    for row in (frame.iloc[0][::-1], frame.iloc[0][::-1].to_dict()):
        np.testing.assert_array_equal(model.predict_proba_one(row), model.predict_proba(X)[0])
    assert model.predict_proba(frame[:0]).shape == (0, 3)
    with pytest.raises(ValueError, match="another order"):
        model.predict(frame[list("bacd")])
    with pytest.raises(ValueError, match="column 'e'"):
        model.predict_one({"e": 1})
    for row in (X[0, :3], X[:4], "abcd"):
        with pytest.raises(ValueError, match="must have 4 values"):
            model.predict_one(row)


@each_model
def test_an_unfitted_model_says_so(make):
    for method in ("predict_one", "predict_proba_one", "explain", "predict_joint_log_proba"):
        with pytest.raises(stk.NotFittedError):
            getattr(make(), method)([1])
    assert not hasattr(make(), "class_count_")


def test_later_parameters_and_edits_do_not_reach_the_fit():
    model = stk.MultinomialNB().fit(X, y).set_params(alpha=50)
    assert_same_model(sent(model), stk.MultinomialNB().fit(X, y), X, 0)
    with pytest.raises(ValueError, match="read-only"):
        model.feature_count_[0] = 1
    with pytest.raises(AttributeError, match="fit again"):
        model.class_log_prior_ = np.zeros(3)


@each_model
def test_batches_that_lack_classes_give_the_fit_of_the_whole(make):
    weights, cuts = np.arange(60) % 3 + 0.5, np.split(np.argsort(y), [1, 20, 30])
    weights[cuts[0]] = 0
    batches = [stk.Batches(lambda array=array: (array[at] for at in cuts)) for array in (X, y, weights)]
    assert_same_model(make().fit(*batches), make().fit(X, y, weights), X)


def test_progress_hears_of_each_batch():
    events = []
    stk.GaussianNB().fit(iter([(X, y)] * 2), progress=events.append)
    assert [event.done for event in events] == [0, 1, 2]


@each_sparse_model
def test_sparse_batches(make):
    rows = sparse.csr_array(X)
    model = make().fit(stk.Batches(lambda: [(rows[:7], y[:7]), (rows[7:], y[7:])]))
    assert_same_model(model, make().fit(X, y), X)


@each_model
def test_a_dask_array(make):
    from dask.array import from_array

    model = make().fit(rows := from_array(X, (25, 4)), from_array(y, 25))
    assert_same_model(model, make().fit(X, y), X)
    np.testing.assert_array_equal(model.predict_proba(rows).compute(), model.predict_proba(X))


@each_model
def test_a_pass_can_be_sent_to_another_process(make, monkeypatch):
    def reduce(source, summarise, merge):
        return sent(merge)(*(sent(sent(summarise)(source.whole)) for _ in range(2)))

    twice = make().fit(X, y, np.full(60, 2))
    monkeypatch.setattr(ArraySource, "reduce", reduce)
    assert_same_model(make().fit(X, y), twice, X)
    assert sent(make._read)(X).shape == X.shape


@each_model
def test_a_saved_model_goes_on_learning(make, tmp_path):
    labels = np.array(["a", "b", "c"], object)[y]
    stk.save(make().fit(X[:30], labels[:30]), tmp_path / "model")
    model = stk.load(tmp_path / "model").partial_fit(X[30:], labels[30:])
    assert_same_model(model, make().fit(X, labels), X)


@each_model
@pytest.mark.parametrize(
    "damage",
    [
        lambda state: state.update(n_features_in_=5),
        lambda state: state.pop("_saved"),
        lambda state: state["_saved"]["tally"].update(weights=np.ones(2)),
        lambda state: state["_saved"]["tally"].update(classes=[2, 1, 0]),
        lambda state: state["_saved"]["tally"]["tables"].pop(),
        lambda state: state["_saved"]["tally"]["tables"][0].update(values=np.ones((3, 9))),
        lambda state: state["_saved"]["options"].update(alpha=-1, var_smoothing=-1),
    ],
)
def test_a_damaged_state_is_refused(make, damage):
    state = sent(make().fit(X, y).__getstate__())
    damage(state)
    with pytest.raises(ValueError, match=r"state|must be"):
        make().__setstate__(state)


@pytest.mark.parametrize("text", [np.array([["a"], ["b"]]), {"word": ["a", "b"]}, [["a"], ["b"]]])
def test_text_is_sent_to_the_model_that_takes_it(text):
    with pytest.raises(TypeError, match="NaiveBayes takes text"):
        stk.CategoricalNB().fit(text, [0, 1])


def test_a_table_of_one_row_gets_a_hint():
    with pytest.raises(ValueError, match=r"has shape \(1, 1\): pass one row of the table"):
        stk.GaussianNB().fit([[0], [1]], [0, 1]).predict_one(np.zeros((1, 1)))
