# Gives the worker all of the machine's GPUs, through NVIDIA's container toolkit.
#   docker compose -f compose.yaml -f gpu.yaml up --detach
services:
  worker:
    image: ${MUSTER_GPU_IMAGE:-muster:0.1.0-gpu}
    environment:
      MUSTER_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}
