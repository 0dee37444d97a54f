"""Hides an optional extra of jsonschema's from every process that the tests start.

The real module compiles some forty grammars when it is imported, which takes two seconds in each new kernel. It serves
the "iri" format, which none of Jupyter's schemas has. ``.ci/check-wheel`` runs with the real one.
"""

raise ImportError
