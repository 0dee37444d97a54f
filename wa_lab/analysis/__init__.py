"""Where release 1.1 kept the audit. Its manual named ``wa_lab.analysis.audit``, so that import keeps working."""
