"""The link, and directions refined against it: what `IndexRegressor` is made of."""
