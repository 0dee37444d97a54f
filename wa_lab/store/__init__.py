"""The run folder: ``run.json`` and one SQLite file for each writer. docs/run-format.md describes them."""
