"""Are 60 simulated input series related to 50 outputs, and through how many factors?"""

from slicewise.datasets.series import economy
from slicewise.dependence import CanonicalCorrelation


def fit() -> CanonicalCorrelation:
    return CanonicalCorrelation().fit(economy(), "output_*")
