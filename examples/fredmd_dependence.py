"""Which groups of US monthly series are related, through how many factors, and at what lags?

    python examples/fredmd_dependence.py fredmd.csv [report.html]

The data are FRED-MD (McCracken and Ng 2016; Federal Reserve Bank of St. Louis): a date column
and monthly series made stationary by the publisher's codes. `fredmd_groups.csv`, in the same
folder, gives each series' group.
"""

import sys
from pathlib import Path

import numpy as np

import slicewise

path = Path(sys.argv[1])
months = slicewise.read(path).set_index("date")
catalogue = slicewise.read(path.with_name("fredmd_groups.csv"))
groups = {name: months[rows["series"].tolist()] for name, rows in catalogue.groupby("group")}
output, labour = groups["Output and Income"], groups["Labor Market"]

model = slicewise.CanonicalCorrelation().fit(output, labour)
print(model.summary())
if len(sys.argv) > 2:
    slicewise.write_report(model, sys.argv[2])

print("\nEach other group against the labour market\n")
for name, block in groups.items():
    if block is not labour:
        print(f"  {name}: {slicewise.CanonicalCorrelation().fit(block, labour).summary().headline}")

print("\nOutput against the labour market, up to six months apart\n")
print(slicewise.scan_lags(output, labour, range(-6, 7)).summary())

# Years apart, any link is false. Only a test that knows of time can tell.
print("\nThe labour market against housing 10 to 29 years later: findings at the 5% level")
housing = groups["Housing"]
for rows in ("independent", "auto"):
    lags = range(120, 360, 12)
    pvalues = [slicewise.independence_test(labour, housing, rows=rows, lag=k).pvalue for k in lags]
    print(f'  rows="{rows}": {np.sum(np.array(pvalues) <= 0.05)} of {len(lags)}')
