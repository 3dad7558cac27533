"""Log-linear fits of contingency tables: robust fits, depth and outlying cells."""

from slicewise.tables.depth import Depth
from slicewise.tables.fit import fit_table, table_depth
from slicewise.tables.likelihood import Statistics
from slicewise.tables.result import TableFit

__all__ = ["Depth", "Statistics", "TableFit", "fit_table", "table_depth"]
