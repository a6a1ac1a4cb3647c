# From the repository's root (see docs/kubernetes.md):
#   docker build -f deploy/image/Dockerfile -t muster:0.1.0-gpu .
#   docker build -f deploy/image/Dockerfile -t muster:0.1.0-cpu --build-arg DEVICE=cpu .

# Debian 12, or an image made from it.
ARG BASE=debian:12-slim

FROM ${BASE} AS build
WORKDIR /src
COPY scripts/setup scripts/
RUN scripts/setup
ARG DEVICE=gpu
COPY deploy/image/install-cuda deploy/image/
RUN case $DEVICE in \
      gpu) deploy/image/install-cuda ;; \
      cpu) ;; \
      *) echo "DEVICE is gpu or cpu" && exit 1 ;; \
    esac
ENV PATH=/usr/local/cuda/bin:/usr/sbin:/usr/bin:/sbin:/bin
COPY . .
RUN --mount=type=cache,target=/root/.cache/ccache \
    cmake -S . -B build -G Ninja -DMUSTER_TESTS=OFF -DMUSTER_DEPS_DIR=/tmp/deps \
      -DCMAKE_INSTALL_PREFIX=/opt/muster \
    && cmake --build build --parallel "$(nproc)" --target muster \
    && cmake --install build --component command --strip \
    && cmake --install build --component bundle

FROM ${BASE} AS runtime
# Certificates for s3://, drivers for NCCL over RDMA, and a first process that passes signals on.
RUN apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends ca-certificates ibverbs-providers tini \
    && rm -r /var/lib/apt/lists/* \
    && useradd --uid 65532 --user-group --create-home muster \
    && install -d -o muster -g muster /data /var/lib/muster
COPY --from=build /opt/muster /opt/muster
# Some clusters mount the GPU's driver in /usr/local/nvidia.
ENV PATH=/opt/muster/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 65532:65532
WORKDIR /data
EXPOSE 7420 7421
ENTRYPOINT ["tini", "--", "muster"]

# With `--target example`: a program on the library, for deploy/kubernetes/examples/program.yaml.
FROM build AS build-example
RUN --mount=type=cache,target=/root/.cache/ccache \
    cmake --build build --parallel "$(nproc)" --target muster_shared \
    && cmake --install build --component library \
    && cmake --install build --component library-bundle --prefix /opt/library \
    && cmake -S examples -B build-examples -G Ninja -DCMAKE_PREFIX_PATH=/opt/muster \
    && cmake --build build-examples --target mesh_all_reduce

FROM runtime AS example
COPY --from=build-example /opt/muster/lib/libmuster.so.* /opt/muster/lib/
COPY --from=build-example /opt/library /opt/muster
COPY --from=build-example /src/build-examples/mesh_all_reduce /usr/local/bin/
ENV LD_LIBRARY_PATH=/opt/muster/lib/muster:$LD_LIBRARY_PATH

FROM runtime
