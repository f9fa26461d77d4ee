"""OTClean on public tables, beside simpler repairs and one HiGHS program a stratum.

MONGE_DATA=... python benchmarks/otclean.py [CASE ...]
"""

from functools import partial

import numpy as np
import pandas as pd
from _harness import (
    best_time,
    data_folder,
    duration,
    factor,
    print_header,
    print_row,
    run_cases,
)
from scipy import sparse, stats
from scipy.optimize import linprog
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from monge.tables import OTClean, conditional_mutual_information

ADULT = "sex", ["marital_status"], ["occupation", "education_num", "hours_per_week", "age"]
COMPAS = "race", ["age", "priors"], ["c_charge_degree"]
SEEDS = range(5)


def adult():
    table = pd.read_csv(data_folder() / "tables/adult.csv.gz").dropna()
    starts = {"education_num": [10, 13], "hours_per_week": [40, 41], "age": [30, 45]}
    table = table.assign(**{name: np.digitize(table[name], at) for name, at in starts.items()})
    table["label"] = table.income == ">50K"
    return table[table.split == "train"], table[table.split == "test"]


def compas():
    table = pd.read_csv(data_folder() / "tables/compas.csv")
    return table[table.race.isin(["African-American", "Caucasian"])].assign(
        age=table.age_cat.map({"Less than 25": 0, "25 - 45": 1, "Greater than 45": 2}),
        priors=lambda rows: np.digitize(rows.priors_count, [1, 4]),
        label=table.two_year_recid == 1,
    )


def folds(table, seed=0):
    splits = StratifiedKFold(5, shuffle=True, random_state=seed).split(table, table.label)
    return [(table.iloc[train], table.iloc[test]) for train, test in splits]


def scores(train, test, features, weights=None):
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression(max_iter=1000))
    model.fit(train[features], train.label, logisticregression__sample_weight=weights)
    return model.predict_proba(test[features])[:, 1]


def log_rod(test, positive, left, given):
    """The Mantel-Haenszel log odds ratio of a positive prediction, between the two groups."""
    strata = test.groupby(given).ngroup().to_numpy()
    n = np.zeros((strata.max() + 1, 2, 2))
    np.add.at(n, (strata, pd.factorize(test[left], sort=True)[0], positive.astype(int)), 1)
    agree, differ = n[:, 1, 1] * n[:, 0, 0], n[:, 1, 0] * n[:, 0, 1]
    if not (agree.any() or differ.any()):  # one prediction for each whole stratum
        return 0.0
    return np.log(np.sum(agree / n.sum(axis=(1, 2))) / np.sum(differ / n.sum(axis=(1, 2))))


def fairness(title, splits, sides):
    left, right, given = sides
    runs = []
    for seed, (train, test) in enumerate(splits):
        cleaner = OTClean(*sides, random_state=seed).fit(train)
        repaired, new = cleaner.transform(train), cleaner.repair(test)
        kept = OTClean(*sides, unseen="keep", random_state=seed).fit(train).repair(test).table
        counts = [
            train.groupby(columns).label.transform("size")
            for columns in ([left, *given], right + given, given, [left, *right, *given])
        ]
        weights = counts[0] * counts[1] / counts[2] / counts[3]
        predictions = {
            "No repair": scores(train, test, right + given),
            "Training rows repaired": scores(repaired, test, right + given),
            "Training and test rows repaired": scores(repaired, new.table, right + given),
            'The same, `unseen="keep"`': scores(repaired, kept, right + given),
            "Training rows reweighted": scores(train, test, right + given, weights),
            "Right columns dropped": scores(train, test, given),
        }
        for name, p in predictions.items():
            runs.append((name, roc_auc_score(test.label, p), log_rod(test, p > 0.5, left, given)))
    print_header(title, "AUC", "Absolute log ROD", "Its worst")
    for name, rows in pd.DataFrame(runs).groupby(0, sort=False):
        print_row(
            name,
            f"{rows[1].mean():.3f}",
            f"{abs(rows[2].mean()):.2f}",
            f"{rows[2].abs().max():.2f}",
        )
    measured = (
        conditional_mutual_information(t, *sides) for t in (train, repaired, test, new.table)
    )
    print(
        "\nDependence of the last run: training {:.4f} to {:.4f}, test {:.4f} to {:.4f};".format(
            *measured
        ),
        f"planned {cleaner.dependence_after_:.1g}; {cleaner.changed_share_:.1%} of rows change;",
        f"{len(new.unseen) / len(test):.1%} of test rows are unseen",
    )


def car():
    table = pd.read_csv(data_folder() / "tables/car.csv", dtype=str)
    table["label"] = table.pop("class") != "unacc"
    features, runs = list(table.columns[:-1]), []
    for seed, (train, test) in enumerate(folds(table)):
        spoilt = np.random.default_rng(seed).random(len(train)) < 0.8
        dirty = train.assign(doors=train.doors.mask(spoilt, np.where(train.label, "2", "5more")))
        versions = {"Clean": train, "Dirty": dirty, "Doors dropped": dirty.assign(doors="")}
        for given in (["safety", "maint", "buying"], []):
            name = f"Repaired, given {', '.join(given) or 'nothing'}"
            versions[name] = OTClean("label", "doors", given, random_state=seed).fit_transform(
                dirty
            )
        runs.append(
            {k: roc_auc_score(test.label, scores(v, test, features)) for k, v in versions.items()}
        )
    print_header("Car's training rows", "AUC")
    for name, auc in pd.DataFrame(runs).mean().items():
        print_row(name, f"{auc:.3f}")


def with_highs(table):
    """The barycentre program of each stratum of Adult that has both sexes."""
    left, (right,), given = ADULT
    codes = [table.groupby(columns).ngroup().to_numpy() for columns in (given, left, right)]
    counts = np.zeros([code.max() + 1 for code in codes])
    np.add.at(counts, tuple(codes), 1)
    each, ones = np.eye(counts.shape[2]), np.ones((1, counts.shape[2]))
    leaving, arriving = (
        np.kron(np.eye(2), np.kron(each, ones)),
        np.kron([1, -1], np.kron(ones, each)),
    )
    constraints, total = sparse.csr_array(np.vstack([leaving, arriving])), 0
    for stratum in counts[counts.any(axis=2).all(axis=1)]:
        sizes = stratum.sum(axis=1)
        totals = np.r_[(stratum / sizes[:, None]).ravel(), 0 * each[0]]
        total += linprog(np.kron(sizes, (1 - each).ravel()), A_eq=constraints, b_eq=totals).fun
    return total / len(table)


def speed():
    train, _ = adult()
    seconds, cleaner = best_time(lambda: OTClean(*ADULT).fit(train))
    peer_seconds, cost = best_time(lambda: with_highs(train))
    np.testing.assert_allclose(cleaner.cost_, cost, rtol=1e-9)
    ratio = factor(peer_seconds / seconds)
    print(f"Adult: {duration(seconds)}, HiGHS {duration(peer_seconds)}, factor {ratio}\n")
    print_header("Rows", "Fit", "Transform", "µs a row")
    for size in (50_000, 500_000, 5_000_000):
        table = train[[ADULT[0], *ADULT[1], *ADULT[2]]].sample(size, replace=True, random_state=0)
        fit, transform = (
            best_time(partial(call, table))[0] for call in (cleaner.fit, cleaner.transform)
        )
        print_row(
            f"{size:,}", duration(fit), duration(transform), f"{(fit + transform) / size * 1e6:.2f}"
        )


def solvers():
    table, every = compas(), [COMPAS[0], *COMPAS[1], *COMPAS[2]]
    print_header("COMPAS, solver", "Editable", "Cost", "Dependence", "Time")
    for solver, editable in (("exact", COMPAS[1]), ("alternating", every), ("sinkhorn", every)):
        cleaner = OTClean(*COMPAS, editable=editable, solver=solver, random_state=0)
        seconds, _ = best_time(partial(cleaner.fit, table))
        figures = f"{cleaner.cost_:.4f}", f"{cleaner.dependence_after_:.1g}", duration(seconds)
        print_row(solver, ", ".join(editable), *figures)


def continuous_tables():
    """The table, the protected column and the features."""
    folder = data_folder() / "tables"
    hmda = pd.read_csv(folder / "hmda.csv")
    hmda["label"] = hmda.pop("deny") == "yes"
    yield "HMDA's numeric columns, race", hmda, "afam", list(hmda.select_dtypes("number"))
    yield "HMDA with categories, race", hmda, "afam", list(hmda.columns.drop(["afam", "label"]))
    credit = pd.read_csv(folder / "credit.csv").dropna()
    credit = credit.assign(label=credit.Status == "bad", young=credit.Age < 30)
    yield (
        "Credit, age under 30",
        credit,
        "young",
        list(credit.select_dtypes("number").columns.drop("Age")),
    )
    mixes = pd.read_csv(folder / "concrete.csv")
    has_ash, is_strong = mixes.pop("fly_ash") > 0, mixes.pop("compressive_strength") > 35
    yield "Concrete, fly ash", mixes.assign(ash=has_ash, label=is_strong), "ash", list(mixes)
    people = pd.read_csv(folder / "adult.csv.gz").dropna().sample(10_000, random_state=0)
    features = ["age", "education_num", "hours_per_week", "capital_gain", "occupation", "workclass"]
    yield (
        "Adult with categories, sex",
        people.assign(label=people.income == ">50K"),
        "sex",
        features,
    )


def quantile_repair(train, test, left, features, seed):
    """Each numeric column alone goes to the groups' mean quantile (Feldman and others, 2015)."""
    rng, shares = np.random.default_rng(seed), train[left].value_counts(normalize=True)
    for table in (train, test):
        repaired = table.copy()
        for name in train[features].select_dtypes("number"):
            known = {group: np.sort(train[name][train[left] == group]) for group in shares.index}
            ranks = np.empty(len(table))
            for group, values in known.items():
                own = (table[left] == group).to_numpy()
                ends = (values.searchsorted(table[name][own], side) for side in ("left", "right"))
                ranks[own] = rng.uniform(*ends) / len(values)
            repaired[name] = sum(shares[g] * np.quantile(known[g], ranks) for g in known)
        yield repaired


def respaced(train, test, pattern, features):
    """Each numeric column goes through one rising function, onto its quantiles in `pattern`.

    The function is the same for all groups, so it neither adds nor removes information.
    """
    train, test = train.copy(), test.copy()
    for name in train[features].select_dtypes("number"):
        rising = pd.Series(np.sort(pattern[name])).groupby(np.sort(train[name])).mean()
        for table in (train, test):
            table[name] = np.interp(table[name], rising.index, rising)
    return train, test


def leaks(train, test, left, features):
    """A model's AUC, that of its score for the group, and that of trees which seek the group."""
    both = pd.get_dummies(pd.concat([train, test])[features], dtype=float)
    x, new = both[: len(train)], both[len(train) :]
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    score = model.fit(x, train.label).decision_function(new)
    trees = HistGradientBoostingClassifier(max_iter=30, max_depth=4, early_stopping=False)
    guess = trees.fit(x, train[left]).decision_function(new)
    return [
        roc_auc_score(*p) for p in [(test.label, score), (test[left], score), (test[left], guess)]
    ]


def continuous(shown=("None", "Quantiles", "OTClean")):
    """Five folds, dealt three times. The lead is in AUC, with its standard error over the folds."""
    print_header("Table and hidden column", "Repair", "AUC", "Leak", "Trees", "Lead")
    for title, table, left, features in continuous_tables():
        runs = {name: [] for name in shown}
        for seed, (train, test) in enumerate(
            pair for deal in range(3) for pair in folds(table, deal)
        ):
            cleaner = OTClean(left, features, random_state=seed).fit(train)
            mapped = cleaner.repair(train).table, cleaner.repair(test).table
            matched = list(quantile_repair(train, test, left, features, seed))
            versions = {"None": (train, test), "Quantiles": matched, "OTClean": mapped}
            versions["Respaced"] = respaced(*mapped, matched[0], features)
            for name in shown:
                runs[name].append(leaks(*versions[name], left, features))
        for name in shown:
            cells = (f"{mean:.3f}" for mean in np.mean(runs[name], axis=0))
            leads = np.subtract(runs[name], runs["Quantiles"])[:, 0]
            lead = f"{leads.mean():+.3f} ± {stats.sem(leads):.3f}"
            is_ours = name in ("OTClean", "Respaced")
            print_row(title if name == shown[0] else "", name, *cells, lead if is_ours else "")


CASES = {
    "continuous": continuous,
    "spacing": lambda: continuous(("Quantiles", "OTClean", "Respaced")),
    "adult": lambda: fairness("Adult", [adult()] * len(SEEDS), ADULT),
    "compas": lambda: fairness("COMPAS", folds(compas()), COMPAS),
    "car": car,
    "solvers": solvers,
    "speed": speed,
}

if __name__ == "__main__":
    with threadpool_limits(1):
        run_cases(CASES)
