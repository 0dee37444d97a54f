"""FORWARDER: these names have moved to ``runs.csv``."""

from wa_lab.runs.csv import to_csv as to_csv
from wa_lab.runs.csv import write_csv as write_csv
from wa_lab.runs.csv import write_csv_files as write_csv_files
