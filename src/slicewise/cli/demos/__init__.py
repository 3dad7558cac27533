"""One module per demonstration, each with a ``fit()`` that returns a model or a result."""
