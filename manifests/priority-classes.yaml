# Apply this before pods/: the API server rejects a pod whose class does not exist.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: example-urgent
value: 1000
preemptionPolicy: Never
description: Goes to the front of the queue, and evicts nothing.
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: example-critical
value: 2000
description: Evicts pods of lower priority if nothing else makes room.
