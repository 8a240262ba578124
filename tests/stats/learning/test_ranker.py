import numpy as np
import pytest
from scipy import special
from sklearn.metrics import average_precision_score

from app.stats.learning import models, ranker
from app.stats.learning.features import (
    FeatureDescription,
    FeatureMatrix,
    extract_features,
    extract_table_features,
)
from app.stats.learning.ranker import train_cross_fitted, train_single_ranker
from app.stats.learning.reasons import explain_scores
from app.stats.measures import compute_scores
from app.stats.ranking import build_ranking
from app.stats.signatures import Signatures

SIZE = 1200
EVERY = np.arange(SIZE)


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    monkeypatch.setitem(models.TREE_PARAMETERS, "max_iter", 8)


class Table:
    """Verbs 0 to 19 take the first 60 nouns, and verbs 20 to 39 the others."""

    def __init__(self):
        self.random = random = np.random.default_rng(4)
        nouns, verbs = np.divmod(random.choice(120 * 20, SIZE, replace=False), 20)
        self.verbs = verbs + 20 * (nouns >= 60)
        f = random.geometric(0.2, SIZE)
        f1, f2 = (random.integers(300, 9000, 120)[words] for words in (nouns, self.verbs))
        self.signatures = Signatures(f, f1, f2, np.full(SIZE, 10**6))
        self.words = [f"in:n{noun}" for noun in nouns], [f"v{verb}" for verb in self.verbs]
        self.features = extract_table_features(self.signatures, *self.words)
        self.hashes = random.integers(0, 2**63, SIZE).astype(np.uint64)

    def labels(self, log_odds):
        return self.random.random(SIZE) < special.expit(log_odds)

    def predict_scores(self, rows, labels, measure="log_dice", groups=None):
        learned = train_cross_fitted(
            self.features, self.hashes, rows, labels[rows], measure, groups
        )
        return learned.predict_probabilities(
            self.features, self.hashes if groups is None else groups
        )


@pytest.fixture
def table():
    return Table()


@pytest.mark.parametrize("judged", [0, 7])
def test_until_both_classes_are_seen_the_order_is_the_plain_measures(table, judged):
    found = table.predict_scores(EVERY[:judged], np.zeros(SIZE, bool), "t_score")[judged:]
    plain, hashes = compute_scores("t_score", table.signatures)[judged:], table.hashes[judged:]
    assert (
        build_ranking(found, hashes).order[:200].tolist()
        == build_ranking(plain, hashes).order[:200].tolist()
    )


def test_a_candidates_label_has_no_effect_on_its_own_score(table):
    labels = table.labels(np.where(table.verbs < 5, 2, -2))
    before = table.predict_scores(EVERY[:300], labels)
    labels[11] ^= True
    after = table.predict_scores(EVERY[:300], labels)
    assert after[11] == before[11]
    assert (after[300:] != before[300:]).all()


def test_held_out_groups_affect_neither_the_scaling_nor_the_fit(table):
    labels, groups = table.labels(table.verbs / 10 - 3), table.verbs.astype(np.uint64)
    before = table.predict_scores(EVERY[:300], labels, groups=groups)
    mates = (table.verbs == table.verbs[0]) & (EVERY > 0)
    values = np.where(mates[:, None], np.float32(1e6), table.features.values)
    table.features = FeatureMatrix(table.features.descriptions, values, table.features.roles)
    assert table.predict_scores(EVERY[:300], labels ^ mates, groups=groups)[0] == before[0]


def test_the_order_of_judging_does_not_matter(table):
    labels, rows = table.labels(table.verbs / 10 - 3), EVERY[:60]
    assert (
        table.predict_scores(rows, labels).tolist()
        == table.predict_scores(rows[::-1], labels).tolist()
    )


def test_shuffled_labels_give_the_base_rate(table):
    labels = table.labels(-1.5)
    found = average_precision_score(labels, table.predict_scores(EVERY, labels))
    assert found == pytest.approx(labels.mean(), abs=0.04)


@pytest.mark.parametrize("judged", [20, 80])
def test_it_keeps_up_with_a_measure_that_alone_explains_the_labels(table, judged):
    mi = compute_scores("mi", table.signatures)
    labels = table.labels(2 * (mi - mi.mean()) / mi.std() - 1.5)
    found = table.predict_scores(EVERY[:judged], labels, "mi")
    assert average_precision_score(labels, found) > average_precision_score(labels, mi) - 0.06


def test_an_unjudged_word_borrows_from_words_with_the_same_partners(table):
    labels = table.labels(np.where(table.verbs < 20, 1.5, -3))
    new = table.verbs % 20 < 4
    found = table.predict_scores(EVERY[~new][:200], labels)
    assert average_precision_score(table.verbs[new] < 20, found[new]) > 0.98


def test_probabilities_are_calibrated_when_one_class_is_thinned(table, monkeypatch):
    monkeypatch.setattr(ranker, "MAX_CLASS_ROWS", 200)
    labels = table.labels(np.where(table.verbs < 8, 0.5, -3))
    found = table.predict_scores(EVERY, labels)
    for part in (found < 0.2, found >= 0.2):
        assert found[part].mean() == pytest.approx(labels[part].mean(), abs=0.08)


def test_train_is_the_ranker_that_scores_unjudged_rows(table):
    labels = table.labels(table.verbs / 10 - 3)
    quick = train_single_ranker(table.features, table.hashes, EVERY[:50], labels[:50], "log_dice")
    expected = table.predict_scores(EVERY[:50], labels)[50:]
    assert quick.predict_probabilities(table.features, EVERY[50:]) == pytest.approx(expected)


def test_reasons_name_the_evidence_and_the_words_that_decided(table):
    fixed = table.random.normal(size=SIZE)
    fixed[::9] = np.nan
    columns = {FeatureDescription("fixed in form", "free in form"): fixed}
    features = extract_features(table.signatures, table.features.roles, columns)
    labels = (fixed > 1) | (table.verbs == 3)
    learned = train_cross_fitted(features, table.hashes, EVERY[:600], labels[:600], "mi")
    texts = np.array(explain_scores(learned, features, table.hashes))[600:]
    fixed, verbs = fixed[600:], table.verbs[600:]
    assert all(text.startswith("fixed in form") for text in texts[(fixed > 2) & (verbs != 3)])
    assert all(text.startswith("free in form") for text in texts[(fixed < -2) & (verbs != 3)])
    accepted = (table.verbs[:600] == 3).sum()
    assert any(f"“v3” is in {accepted} accepted pairs" in text for text in texts[verbs == 3])


@pytest.mark.parametrize("size", [1, 2, 5])
def test_tiny_tables_get_probabilities(table, size):
    rows = EVERY[:size]
    features = extract_table_features(
        table.signatures.take_rows(rows), *(words[:size] for words in table.words)
    )
    learned = train_cross_fitted(features, table.hashes[rows], rows, rows % 2 == 0, "mi")
    found = learned.predict_probabilities(features, table.hashes[rows])
    assert ((found > 0) & (found < 1)).all()


def test_replaceability_is_the_cosine_with_the_partners_other_words(table):
    nouns, verbs = (table.features.roles[name] for name in ("node", "collocate"))
    found, vectors = (
        nouns.lexicon.compute_replaceability(nouns.codes, verbs.codes),
        nouns.lexicon.vectors,
    )
    for row in range(20):
        others = vectors[nouns.codes[(verbs.codes == verbs.codes[row]) & (row != EVERY)]].sum(
            axis=0
        )
        expected = vectors[nouns.codes[row]] @ others / np.linalg.norm(others)
        assert found[row] == pytest.approx(expected, abs=1e-4)
