"""Two models on equal terms: could a lead have been had by slowing, blurring or fading the other's videos?

``selection`` draws the cases, ``treatment`` decides what to do to each model's videos of a case, ``copying`` writes
the treated copies, and ``api`` scores them. ``leads`` sets the difference between the copies beside that between the
originals, and ``text`` words it.
"""
