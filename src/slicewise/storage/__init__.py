"""Model files and their format versions."""

from slicewise.storage.files import load, save
from slicewise.storage.saved import SavedModel

__all__ = ["SavedModel", "load", "save"]
