"""The few combinations of columns that drive a response: SIR, its family, and the link."""

from slicewise.reduce.sir import SIR

__all__ = ["SIR"]
