"""How did unemployment and wages move together, in a simulated panel of districts?"""

from slicewise.datasets.districts import districts
from slicewise.density import DensityLayers


def fit() -> DensityLayers:
    return DensityLayers(bounds=(0, None)).fit(districts(), "year")
