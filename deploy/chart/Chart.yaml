apiVersion: v2
name: berth
description: A secondary scheduler for Kubernetes
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.29.0-0"
