"""Offers the same random pods to kube-scheduler and to Berth, on one real API server, and compares the decisions."""
