"""How have flat sales and unemployment moved together across Poland's districts?

    python examples/district_panel.py FLATS.csv UNEMPLOYMENT.xlsx [report.html]

Both files are exports of Statistics Poland's Local Data Bank, as downloaded, with one column for
each year: the floor area of flats sold, and the registered unemployment rate.
"""

import sys

import slicewise as sw

# Poland and its 16 voivodeships stand among the districts.
DISTRICTS = "Kod not like '*00000'"


def main(flats: str, unemployment: str, report: str | None = None) -> None:
    area = sw.to_panel(sw.read(flats, where=DISTRICTS), "area")
    rate = sw.to_panel(sw.read(unemployment, where=DISTRICTS), "rate")
    layers = sw.DensityLayers().fit(sw.choose(sw.join(area, rate), "area,rate"), "year")
    print(layers.summary())
    if report:
        sw.write_report(layers, report)


if __name__ == "__main__":
    main(*sys.argv[1:])
