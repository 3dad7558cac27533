"""Which kinds of spending go together, in simulated budgets with some faulty records?"""

from slicewise.datasets.factors import budgets
from slicewise.sparse import SparseComponents


def fit() -> SparseComponents:
    return SparseComponents(robust=True).fit(budgets())
