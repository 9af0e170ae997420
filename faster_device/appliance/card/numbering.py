"""Own records that come back to a card are given their places among its recordings."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import Any

from faster_device.appliance.storage.database import CardDatabase

Step = tuple[str, Mapping[str, Any] | None]
"""It is a recording's id and its row, or an entry's id and None."""


def insert_in_order(database: CardDatabase, steps: Iterable[Step]) -> dict[str, int]:
    """A new recording goes after the last one before it that the card knows, or else first.

    What only this card has was thus made after the other store ended. A row keeps its counter, if
    it has one and there is no other in its way. The result has the position of each id.
    """
    known = dict(map(tuple, database.stream("SELECT id, counter FROM recordings")))
    room: Counter[int] = Counter()
    anchor, placed = 0, {}
    for id_, row in steps:
        if id_ in known:
            anchor = known[id_]
        elif id_ not in placed:
            if row:
                room[anchor] = max(room[anchor] + 1, row.get("counter", 0) - anchor)
            placed[id_] = anchor, room[anchor], row
    anchors = sorted(room)
    shifts = [0, *accumulate(room[each] for each in anchors)]

    def shifted(counter: int) -> int:
        return counter + shifts[bisect_left(anchors, counter)]

    with database.transaction() as connection:
        if room:
            # An entry from before the card's first recording is also later than the other store.
            connection.create_function("shifted", 1, lambda at: shifted(at) or room[0])
            connection.execute("UPDATE recordings SET counter = shifted(counter)")
            connection.execute(
                "UPDATE records SET position = shifted(position) WHERE position >= 0"
            )
        positions = {id_: shifted(counter) for id_, counter in known.items()}
        for id_, (anchor, offset, row) in placed.items():
            positions[id_] = shifted(anchor) + offset
            if row:
                database.insert("recordings", **{**row, "counter": positions[id_]})
    return positions
