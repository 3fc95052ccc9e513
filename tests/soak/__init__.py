"""Runs Berth through minutes of churn and faults, and checks its decisions and its memory."""
