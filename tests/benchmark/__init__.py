"""Measures Berth beside kube-scheduler."""
