"""The end-to-end suite, for any cluster that has Berth installed, and a local cluster to run it on."""
