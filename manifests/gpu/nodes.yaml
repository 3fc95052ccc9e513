# Eight nodes of 8 GPUs and four of none, for berth simulate. See docs/share-gpus/gpu-packing.md.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-1}, status: &gpu {capacity: {cpu: "96", memory: 768Gi, nvidia.com/gpu: "8"}}}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-2}, status: *gpu}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-3}, status: *gpu}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-4}, status: *gpu}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-5}, status: *gpu}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-6}, status: *gpu}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-7}, status: *gpu}
  - {apiVersion: v1, kind: Node, metadata: {name: gpu-8}, status: *gpu}
  - {apiVersion: v1, kind: Node, metadata: {name: cpu-1}, status: &cpu {capacity: {cpu: "32", memory: 128Gi}}}
  - {apiVersion: v1, kind: Node, metadata: {name: cpu-2}, status: *cpu}
  - {apiVersion: v1, kind: Node, metadata: {name: cpu-3}, status: *cpu}
  - {apiVersion: v1, kind: Node, metadata: {name: cpu-4}, status: *cpu}
