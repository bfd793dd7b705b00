"""Write expected.json: a seeded data set, and what statsmodels and scikit-learn make of it.

The Rust tests read that file, so this runs only when a case is added.
"""

import json
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from sklearn import linear_model, metrics

ROWS, FOLDS = 150, 3
rng = np.random.default_rng(1)
z = rng.normal(size=(ROWS, 4))
z[:, 1] += 0.6 * z[:, 0]
x = np.round(z * [1, 5, 0.2, 1] + [0, 40, -1, 0], 3)
eta = z @ [0.8, -0.5, 0.4, 0.0]
weights = rng.integers(0, 4, ROWS)
offsets = np.round(rng.normal(0, 0.4, ROWS), 3)
folds = rng.permutation(ROWS) % FOLDS
targets = {
    "linear": np.round(3 + 10 * eta + offsets + rng.normal(size=ROWS) * (2 + abs(z[:, 0])), 3),
    "logistic": (eta + offsets + rng.logistic(size=ROWS) > 0.3).astype(int),
    "poisson": rng.poisson(np.exp(1 + 0.6 * eta + offsets + rng.normal(0, 0.6, ROWS))),
    "multinomial": np.argmax(
        np.c_[np.zeros(ROWS), eta, z[:, 2] - z[:, 0]] + rng.gumbel(size=(ROWS, 3)), axis=1
    ),
}


def unpenalised(family, intercept):
    """Frequency weights are repeated rows, so the peer is given those."""
    rows = np.repeat(np.arange(ROWS), weights)
    design = sm.add_constant(x[rows]) if intercept else x[rows]
    y, offset = targets[family][rows], offsets[rows]
    if family == "linear":
        model, how = sm.OLS(y - offset, design), {}
    elif family == "multinomial":
        model, how = sm.MNLogit(y, design), {"disp": 0, "tol": 1e-13}
    else:
        kind = sm.families.Binomial if family == "logistic" else sm.families.Poisson
        model, how = sm.GLM(y, design, kind(), offset=offset), {"tol": 1e-14}
    fit = model.fit(**how)
    # statsmodels applies HC1's factor to least squares only, so it is applied here for all.
    hc1 = np.sqrt(len(y) / (len(y) - fit.params.size))
    scores = {"log_likelihood": fit.llf, "aic": fit.aic}
    if family == "multinomial":
        p = fit.predict()
        scores |= {"log_loss": metrics.log_loss(y, p), "accuracy": np.mean(p.argmax(1) == y)}
    elif family == "logistic":
        p = fit.fittedvalues
        scores |= {"log_loss": metrics.log_loss(y, p), "accuracy": np.mean((p > 0.5) == y)}
        scores |= {"auc": metrics.roc_auc_score(y, p), "deviance": fit.deviance}
    else:
        mean = fit.fittedvalues + (offset if family == "linear" else 0)
        scores |= {"rmse": metrics.root_mean_squared_error(y, mean)}
        scores |= {"mae": metrics.mean_absolute_error(y, mean)}
        if family == "linear":
            scores |= {"r2": metrics.r2_score(y, mean), "deviance": fit.ssr}
        else:
            scores |= {"deviance": fit.deviance, "dispersion": fit.pearson_chi2 / fit.df_resid}
    return {
        "family": family,
        "intercept": intercept,
        "parameters": fit.params.T.ravel(),
        "std_errors": fit.bse.T.ravel(),
        "p_values": fit.pvalues.T.ravel(),
        "lower": np.reshape(fit.conf_int(), (-1, 2))[:, 0],
        "robust": model.fit(cov_type="HC0", **how).bse.T.ravel() * hc1,
        "metrics": scores,
    }


def penalised(family, penalty, l1_ratio, rows):
    if family == "linear":
        model = linear_model.ElasticNet(penalty, l1_ratio=l1_ratio, tol=1e-14, max_iter=10**6)
    elif family == "poisson":
        model = linear_model.PoissonRegressor(alpha=penalty, solver="newton-cholesky", tol=1e-13)
    else:
        solver = "saga" if l1_ratio else "newton-cholesky"
        c = 1 / (penalty * weights[rows].sum())
        model = linear_model.LogisticRegression(
            C=c, l1_ratio=l1_ratio, solver=solver, tol=1e-13, max_iter=10**6, random_state=0
        )
    # Centring changes only the intercept, and lets saga converge.
    return model.fit(x[rows] - x.mean(0), targets[family][rows], sample_weight=weights[rows])


def cross_validated(family, l1_ratio, metric):
    penalties, scores = [0.1, 0.03, 0.003], []
    for penalty in penalties:
        for fold in range(FOLDS):
            model, held = penalised(family, penalty, l1_ratio, folds != fold), folds == fold
            y, rows, how = (
                targets[family][held],
                x[held] - x.mean(0),
                {"sample_weight": weights[held]},
            )
            if metric == "rmse":
                scores.append(metrics.root_mean_squared_error(y, model.predict(rows), **how))
            elif metric == "deviance":
                scores.append(metrics.mean_poisson_deviance(y, model.predict(rows), **how))
            elif metric == "auc":
                scores.append(metrics.roc_auc_score(y, model.decision_function(rows), **how))
            else:
                scores.append(metrics.log_loss(y, model.predict_proba(rows), **how))
    case = {"family": family, "l1_ratio": l1_ratio, "metric": metric}
    return case | {"penalties": penalties, "scores": scores}


def standardized_lasso(penalty):
    rows = np.repeat(np.arange(ROWS), weights)
    sd = x[rows].std(0)
    model = linear_model.Lasso(penalty, tol=1e-14, max_iter=10**6)
    return {
        "l1": penalty,
        "coefficients": model.fit(x[rows] / sd, targets["linear"][rows]).coef_ / sd,
    }


expected = {
    "x": x.ravel(),
    "weights": weights,
    "offsets": offsets,
    "folds": folds,
    "targets": targets,
    "fits": [unpenalised(family, intercept) for family in targets for intercept in (True, False)],
    "cv": [
        cross_validated("linear", 0.5, "rmse"),
        cross_validated("logistic", 0.0, "log_loss"),
        cross_validated("logistic", 1.0, "log_loss"),
        cross_validated("logistic", 0.0, "auc"),
        cross_validated("poisson", 0.0, "deviance"),
        cross_validated("multinomial", 0.0, "log_loss"),
        cross_validated("multinomial", 0.5, "log_loss"),
    ],
    "standardized_lasso": standardized_lasso(0.5),
}
lines = (
    f"{json.dumps(k)}: {json.dumps(v, default=np.ndarray.tolist)}" for k, v in expected.items()
)
Path(__file__).with_name("expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
