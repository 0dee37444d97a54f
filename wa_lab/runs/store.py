"""FORWARDER: the code of these names is moving here."""

from wa_lab.store.folder import RunFolder as RunFolder
from wa_lab.store.folder import frame_table as frame_table
from wa_lab.store.folder import shards_due as shards_due
from wa_lab.store.records import STORED_KEY as STORED_KEY
