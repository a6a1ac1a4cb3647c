apiVersion: v2
name: muster
description: A coordinator and workers for NCCL groups and gradient-boosted trees
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
