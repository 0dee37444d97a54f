"""Every reason to distrust a ranking. The audit reads ``run.videos``, and never changes a score.

``checks`` runs the checks of ``coverage``, ``copies``, ``single``, ``peers`` and ``conditions``, which return the
records of ``finding``. ``remedies`` finds the options that clear a finding, ``matters`` says whether it could overturn
a verdict, and ``text`` words it.
"""
