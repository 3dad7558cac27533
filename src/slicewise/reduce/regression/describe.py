"""An index model in words and tables."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from slicewise.data.names import counted, listing
from slicewise.findings import Exhibit, Findings, format_value
from slicewise.reduce.describe import (
    cautions,
    coefficient_tables,
    data_sentences,
    interval_columns,
    main_columns,
)
from slicewise.reduce.regression.effects import NONZERO_SLOPE, SWITCH
from slicewise.reduce.regression.search import MOST_DIRECTIONS

if TYPE_CHECKING:
    from slicewise.reduce.regression.regressor import IndexRegressor

_EFFECT_ROWS = 15
_KINDS = {
    SWITCH: "; for a 0/1 column, from its base level",
    NONZERO_SLOPE: "; for a column that is mostly zero, in the rows where it is not",
}


def regressor_findings(model: "IndexRegressor") -> Findings:
    notes = data_sentences(model)
    if model.n_link_rows_ < model.n_rows_:
        notes += (f"The link was fitted to a seeded sample of {model.n_link_rows_:,} rows.",)
    effects = [_effects(model)] if len(model.effects_) else []
    if model.reducer_ is not None and not model.refined_:
        own = model.reducer_.summary()
        details = (*_link_sentence(model), *own.details)
        return Findings(own.title, own.headline, details, (*own.tables, *effects), notes)
    roles = model.roles_ if "spread" in model.roles_ else None
    details = (" ".join(_choice(model)), *cautions(model, model.n_components_), *_cautions(model))
    tables = (*effects, *coefficient_tables(model, model.n_components_, roles))
    return Findings(
        f"Index model of {model.response_name_}", _headline(model), details, tables, notes
    )


def _headline(model: "IndexRegressor") -> str:
    response, count = model.response_name_, model.roles_.count("mean")
    if not model.n_components_:
        return f"No direction was found: no combination of the columns stands out for {response}."
    if not count:
        opening = f"1 direction drives the spread of {response}, and none its mean."
        return f"{opening} {main_columns(model)}"
    drive = "1 direction drives" if count == 1 else f"{count} directions drive"
    spread = ", and one more its spread" if "spread" in model.roles_ else ""
    return " ".join([f"{drive} {response}{spread}.", *_link_sentence(model), main_columns(model)])


def _link_sentence(model: "IndexRegressor") -> Iterator[str]:
    if not model.n_held_out_ or not model.n_components_:
        return
    ours, linear = model.held_out_r2_, model.linear_r2_
    where = f"On {model.n_held_out_:,} held-out rows"
    over = "" if model.refined_ else f" over {counted(model.n_components_, 'direction')}"
    worse = ", which predicts better" if linear > max(ours, 0) + 0.02 else ""
    yield (
        f"{where if model.n_held_out_ < model.n_rows_ else 'In cross-validation'} the link{over} "
        f"has an R² of {_r2(ours)}, against {_r2(linear)} for a linear fit{worse}."
    )


def _r2(value: float) -> str:
    return "less than 0" if value < 0 else f"{value:.2f}"


def _choice(model: "IndexRegressor") -> Iterator[str]:
    """How the directions were found."""
    if model.selected_:
        chosen = np.array(model.feature_names_)[model.support_]
        among = f"{len(chosen) or 'none'} of the {len(model.support_):,}"
        named = f": {listing(chosen)}. Selection leaves no valid intervals" if len(chosen) else ""
        yield f"Columns were selected first, {among}{named}."
    if model.compressed_ and model.n_components_:
        yield "The errors have long tails, so the directions were fitted to a compressed response."
    if model.method != "auto":
        assert model.reducer_ is not None
        yield f"The directions of {model.reducer_.title.lower()} were refined against the link."
        return
    if model.starts_:
        starts = listing(dict.fromkeys(model.starts_))
        yield (
            "The automatic method kept the directions that fit a smooth link best, starting from "
            f"those of {starts}."
        )
    if model.n_components == "auto" and model.roles_.count("mean") == MOST_DIRECTIONS:
        yield "It looks for three at most."
    if model.reducer_ is not None:
        tested, leading = model.reducer_.n_significant_, model.reducer_.n_leading_
        lead = f", with 95% of Ψ in the first {leading}" if leading < tested else ""
        yield f"SIR's test alone finds {tested or 'none'}{lead}."


def _cautions(model: "IndexRegressor") -> Iterator[str]:
    blank = np.flatnonzero(np.isnan(model.component_se_).all(axis=1))
    if len(blank) and model.inference and not model.selected_:
        yield (
            f"No coefficient intervals for direction {listing(blank + 1)}: "
            + (
                "the directions span all the columns, so any other axes would fit as well."
                if 1 < model.roles_.count("mean") == model.support_.sum()
                else "0/1 columns make up nearly all of the index, which leaves the link between "
                "its values unknown."
            )
        )
    if model.dominant_response_ is not None:
        yield (
            f"One value of {model.response_name_}, {format_value(model.dominant_response_)}, makes "
            "up over half of its variance, and the effects and R² rest on it. Check that value, or "
            "take logarithms (--log)."
        )
    if model.fences_ and model.n_components_:
        yield (
            f"A few values of {listing(model.fences_)} are extreme. They are in the fit, but are "
            "clipped for standard deviations and correlations, which they would otherwise set."
        )


def effects_by_size(model: "IndexRegressor") -> pd.DataFrame:
    """With intervals and each column's `scale`; the clearest, or else the largest, first."""
    effects, own = model.marginal_effects(), model.effects_
    effects["scale"] = model.scale_[model.support_]
    key = "effect" if own["effect"].notna().any() else "linear"
    errors = own[f"{key}_se"]
    sizes = (own[key] / errors if errors.notna().any() else own[key] * effects["scale"]).abs()
    return effects.iloc[np.argsort(-sizes.to_numpy(), kind="stable")]


def _effects(model: "IndexRegressor") -> Exhibit:
    effects = effects_by_size(model)
    if "mean" not in model.roles_:
        ends = interval_columns(effects[["linear_lower", "linear_upper"]].to_numpy())
        frame = pd.DataFrame(
            {"column": effects.index, "coefficient": effects["linear"].to_numpy(), **ends}
        )
        return Exhibit("Least squares", frame, "With no link to show, a linear fit.", _EFFECT_ROWS)
    columns = {
        "column": effects.index,
        "effect": effects["effect"].to_numpy(),
        **interval_columns(effects[["lower", "upper"]].to_numpy()),
        "linear": effects["linear"].to_numpy(),
    }
    if (reach := effects["linear_upper"] - effects["linear"]).notna().any():
        columns["±"] = reach.to_numpy()
    note = f"effect: the average change in {model.response_name_} per unit of the column"
    note += "".join(words for kind, words in _KINDS.items() if kind in set(model.effects_["kind"]))
    note += ". linear: by least squares" + (", ± its 95% margin." if "±" in columns else ".")
    if model.inference and not model.refined_ and not model.selected_:
        note += " Refining the directions (--refine) gives the effects intervals."
    return Exhibit("Average marginal effects", pd.DataFrame(columns), note, _EFFECT_ROWS)
