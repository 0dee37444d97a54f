"""Measuring a sample of stored videos again, to see whether the stored values can be reproduced."""
