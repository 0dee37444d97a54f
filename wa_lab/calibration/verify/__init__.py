"""Measuring a sample of stored videos again, to see whether their stored values can be reproduced.

``eligible`` draws the sample, ``remeasure`` makes a ``Recheck`` of each value from a ``repetition`` of its pass, and
``diagnosis`` finds the likely causes of mismatches. ``text`` words them.
"""
