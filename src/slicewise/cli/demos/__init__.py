"""One module per demonstration, each with a ``fit()`` that returns a model or a result.

A module's docstring is shown to the user: the question, and where the data comes from.
"""
