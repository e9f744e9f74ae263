"""Items, baskets and times: from the values that users give to the arrays that all parts share."""

from driftset.batch.coercion import EPOCH, MAX_CLOCK_LEAD, MILLISECOND
from driftset.batch.encoded import MAX_BASKET_ITEMS, Batch, State, distinct_values
from driftset.batch.items import item_name, item_names

__all__ = [
    "EPOCH",
    "MAX_BASKET_ITEMS",
    "MAX_CLOCK_LEAD",
    "MILLISECOND",
    "Batch",
    "State",
    "distinct_values",
    "item_name",
    "item_names",
]
