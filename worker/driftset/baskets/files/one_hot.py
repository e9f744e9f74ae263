"""Tables with a column for each item."""

import numpy as np

from driftset.arrays import offsets_of
from driftset.baskets.columns import Rejected, reject_holders
from driftset.batch import Batch, distinct_values

FLAGS = dict.fromkeys(["1", "1.0", "1,0", "true", "t", "yes", "y", "x"], True)
FLAGS |= dict.fromkeys(["0", "0.0", "0,0", "false", "f", "no", "n", ""], False)


def is_index(column: Batch) -> bool:
    """No value recurs, and there are more than flags could have."""
    return len(column.names) == len(column) > 2


def flagged_items(columns: list[tuple[str, Batch]], rejected: Rejected) -> Batch:
    """For each row, the names of the columns that are set."""
    matrix = []
    for name, column in columns:
        flags = [FLAGS.get(text.strip().lower()) for text in column.names]
        fault = f"under {name!r} is not 1/0, true/false or y/n: if that is no item, give --ignore"
        odd = [code for code, flag in enumerate(flags) if flag is None]
        reject_holders(column, {n: f"{column.names[n]!r:.40} {fault}" for n in odd}, rejected)
        matrix.append(np.array(flags, np.bool_)[column.codes])
    is_set = np.transpose(matrix)
    names, codes = distinct_values([name for name, _ in columns])
    return Batch(names, codes[is_set.nonzero()[1]], offsets_of(is_set.sum(axis=1)))
