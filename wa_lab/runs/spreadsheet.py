"""FORWARDER: this name has moved to ``runs.csv``."""

from wa_lab.runs.csv import is_table as is_table
