"""The estimators behind the metrics: SEA-RAFT, VFIMamba, LPIPS, the classical pair, and their weights."""
