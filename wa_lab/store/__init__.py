"""The run folder: ``run.json`` and one SQLite file for each writer. docs/reference/run-folder.md describes them.

The rest of the package imports only ``folder``, ``records`` and ``shards`` from here.
"""
