"""Measurements of speed, memory and statistical quality. Run each from a checkout, as ``python -m benchmarks.NAME``.

They may use the helpers in ``tests``. Nothing there imports them, and their own tests are in ``benchmarks/tests``.
"""
