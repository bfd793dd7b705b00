"""The estimators of counts and amounts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import xlogy

from . import _settings
from ._amounts import Amounts, ChosenAmounts, GivenAmounts
from ._labels import Floats
from ._penalty import CHOSEN_DOC, FIRTH_DOC, GIVEN_DOC
from ._settings import Options

POWER_DOC = """
    power : float, default=1.5
        The variance follows this power of the mean: from 1 to 20, or from -20 to 0."""
THETA_DOC = """
    theta : float, optional
        The variance is ``mean + mean**2 / theta``. By default it is estimated, as ``theta_``."""


def given(family: str, parameters: str = "") -> str:
    return f"""{family} regression, by default with a log link and no penalty.

    Parameters
    ----------{parameters}{GIVEN_DOC}"""


def chosen(family: str, parameters: str = "") -> str:
    return f"""{family} regression with a penalty chosen by cross-validation on the deviance.

    Parameters
    ----------{parameters}{CHOSEN_DOC}"""


class Poisson(Amounts):
    _family, _power = "poisson", 1


class Gamma(Amounts):
    _family, _power = "gamma", 2


class Tweedie(Amounts):
    _family = "tweedie"
    power: float

    def _options(self, family: str) -> Options:
        return replace(super()._options(family), power=_settings.number("power", self.power))


class NegativeBinomial(Amounts):
    _family = "negative-binomial"
    theta: float | None

    @property
    def theta_(self) -> float:
        """That of the fit, whether it was estimated or given."""
        theta = self._model.theta
        assert theta is not None
        return theta

    def _options(self, family: str) -> Options:
        theta = _settings.optional_number("theta", self.theta)
        return replace(super()._options(family), theta=theta)

    def _explained(self, y: Any, means: Floats, weights: Any) -> float:
        counts, theta = np.asarray(y, np.float64).ravel(), self.theta_

        def deviance(mean: Any) -> float:
            spread = (counts + theta) * np.log1p((counts - mean) / (mean + theta))
            return float(np.average(xlogy(counts, counts / mean) - spread, weights=weights))

        return 1 - deviance(np.asarray(means)) / deviance(np.average(counts, weights=weights))


@dataclass(kw_only=True, repr=False, eq=False)
class PoissonRegressor(GivenAmounts, Poisson):
    __doc__ = given("Poisson", FIRTH_DOC)
    firth: bool = False

    def _options(self, family: str) -> Options:
        return replace(super()._options(family), firth=_settings.flag("firth", self.firth))


class PoissonRegressorCV(ChosenAmounts, Poisson):
    __doc__ = chosen("Poisson")


class GammaRegressor(GivenAmounts, Gamma):
    __doc__ = given("Gamma")


class GammaRegressorCV(ChosenAmounts, Gamma):
    __doc__ = chosen("Gamma")


@dataclass(kw_only=True, repr=False, eq=False)
class TweedieRegressor(GivenAmounts, Tweedie):
    __doc__ = given("Tweedie", POWER_DOC)
    power: float = 1.5


@dataclass(kw_only=True, repr=False, eq=False)
class TweedieRegressorCV(ChosenAmounts, Tweedie):
    __doc__ = chosen("Tweedie", POWER_DOC)
    power: float = 1.5


@dataclass(kw_only=True, repr=False, eq=False)
class NegativeBinomialRegressor(GivenAmounts, NegativeBinomial):
    __doc__ = given("Negative binomial", THETA_DOC)
    theta: float | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class NegativeBinomialRegressorCV(ChosenAmounts, NegativeBinomial):
    __doc__ = chosen("Negative binomial", THETA_DOC)
    theta: float | None = None
