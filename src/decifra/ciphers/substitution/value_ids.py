"""Value IDs: how the extended kernel numbers what a symbol may stand for.

The letter classes come first, with UNKNOWN_CLASS for an unknown word. Then follow the null, the
model's units (syllables, letter groups and short words), and the doubling sign.
"""

from decifra.models.dense_tables import CLASS_COUNT
from decifra.models.unit_tables import UNIT_COUNT

NULL_ID = CLASS_COUNT - 1
FIRST_UNIT_ID = CLASS_COUNT
DOUBLING_ID = FIRST_UNIT_ID + UNIT_COUNT - 1  # a model leaves its last unit index free for it
VALUE_ID_COUNT = CLASS_COUNT + UNIT_COUNT  # IDs from here on are for pinned texts only
