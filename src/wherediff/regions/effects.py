"""Each region's size and effect between the two sides of its contrast, and its share of each level."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from wherediff.design.outcome import Outcome

#: Given a weight for each row or subject, the total outside the regions and then in each.
type Totals = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Effects:
    """`table` has a row a region, and `shares` a row a level and a column a region."""

    table: pd.DataFrame
    shares: pd.DataFrame

    @classmethod
    def of(
        cls,
        outcome: Outcome,
        contrasts: np.ndarray,
        sides: np.ndarray,
        *,
        counts: Totals,
        amounts: Totals,
        adjusted: Callable[[int], np.ndarray],
    ) -> Effects:
        """Measure regions that stand out in these `contrasts`, towards y (side 1) or away from it (side -1).

        `counts` adds up rows, and `amounts` what they weigh. `adjusted` gives a contrast's (2, 1 + regions) amounts of
        x and y, with the strata and the covariates evened out.
        """
        levels = np.array(outcome.levels, object)
        shares = _shares([amounts(outcome.level == level) for level in range(len(levels))])[:, 1:]
        tables = []
        for contrast in np.unique(contrasts).tolist() or [0]:
            in_y, own = outcome.sides(contrast), contrasts == contrast
            n_x, n_y = (counts(side)[1:].astype(int) for side in (~in_y, in_y))
            share_x, share_y = _shares([amounts(~in_y), amounts(in_y)])[:, 1:]
            x, y = _shares(adjusted(contrast))
            # An excess in one place leaves the rest short, so the regions of the other side are left out.
            rest = np.append(0, sides * own) != -sides[:, None]
            with np.errstate(divide="ignore", invalid="ignore"):
                table = {
                    "n_x": n_x,
                    "n_y": n_y,
                    "share_x": share_x,
                    "share_y": share_y,
                    "fold_change": share_y / share_x,
                    "adjusted_fold_change": y[1:] * (rest @ x) / (x[1:] * (rest @ y)),
                    "jsd_bits": (rel_entr(x, (x + y) / 2) + rel_entr(y, (x + y) / 2))[1:] / (2 * np.log(2)),
                }
            question = outcome.questions[contrast]
            named = {} if outcome.is_pair else {"side_x": question.against, "side_y": question.name}
            tables.append(pd.DataFrame(named | table)[own])
        if outcome.kind == "trend":
            enriched = np.where(sides > 0, "higher", "lower")
        else:
            enriched = np.where(sides > 0, "y", "x") if outcome.is_pair else levels[shares.argmax(axis=0)]
        head = pd.DataFrame({"region": np.arange(len(sides)), "enriched": enriched.astype(object)})
        return cls(head.join(pd.concat(tables)), pd.DataFrame(shares, index=levels))


def _shares(amounts: np.ndarray | list[np.ndarray]) -> np.ndarray:
    return amounts / np.sum(amounts, axis=1, keepdims=True).clip(1e-300)
