from driftset.baskets.times import format_time


def entries(pieces):
    """Each basket as (stream, time, items)."""
    return [
        (
            decoded.streams[decoded.stream_codes[at]],
            None if decoded.baskets.times is None else format_time(int(decoded.baskets.times[at])),
            set(basket),
        )
        for decoded in pieces
        for at, basket in enumerate(decoded.baskets)
    ]
