"""FORWARDER: the code of these names is moving here."""

from wa_lab.runs.cells import read_cells as read_cells
from wa_lab.runs.csv_output import to_csv as to_csv
from wa_lab.runs.csv_output import write_csv as write_csv
from wa_lab.runs.csv_output import write_csv_files as write_csv_files
