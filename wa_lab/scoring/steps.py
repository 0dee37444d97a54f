"""FORWARDER: ``flows`` and ``rebuilds`` come here."""
