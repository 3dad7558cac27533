"""``python -m benchmarks speed|growth|calibration [MODULE ...] [-k TEXT]``."""

import argparse
import pkgutil
import sys
from importlib import import_module


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("suite", choices=["speed", "growth", "calibration"])
    parser.add_argument("modules", nargs="*", help="for example reduce; all by default")
    parser.add_argument("-k", default="", help="only the cases whose name holds this text")
    parser.add_argument("--scale", type=float, default=1, help="multiply rows, or runs, by this")
    options = parser.parse_args()
    suite = import_module(f"benchmarks.{options.suite}")
    cases = import_module("benchmarks.speed") if options.suite == "growth" else suite
    names = options.modules or [module.name for module in pkgutil.iter_modules(cases.__path__)]
    met = []
    for name in names:
        print(f"\n## {name}\n\n{suite.HEADER}", flush=True)
        module = import_module(f"{cases.__name__}.{name}")
        met += suite.run(module, options.k, options.scale)
    print(f"\n{sum(met)} of {len(met)} figures meet their target.")
    return 0 if all(met) else 1


sys.exit(main())
