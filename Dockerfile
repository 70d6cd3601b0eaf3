# The two bases must be the same release of Debian or Ubuntu, and of CUDA.
ARG BUILD_BASE=docker.io/nvidia/cuda:13.0.1-devel-ubuntu24.04
ARG RUNTIME_BASE=docker.io/nvidia/cuda:13.0.1-runtime-ubuntu24.04

FROM ${BUILD_BASE} AS build
WORKDIR /src
COPY scripts/setup.sh scripts/
RUN bash -ec 'source scripts/setup.sh; install_build_packages'
COPY . .
ARG CMAKE_OPTION=-DHEADRACE_WERROR=OFF
RUN scripts/package -DHEADRACE_TESTS=OFF "${CMAKE_OPTION}" \
 && mv build/release/headrace_*.deb /headrace.deb

FROM ${RUNTIME_BASE}
COPY --from=build /headrace.deb /tmp/
# The user comes first, to have a number that volumes and manifests can name.
RUN useradd --uid 10001 --user-group --no-log-init --home-dir /var/lib/headrace headrace \
 && install -d -o headrace -g headrace /data \
 && apt-get update \
 && apt-get install -y --no-install-recommends /tmp/headrace.deb \
 && rm -rf /var/lib/apt/lists/* /tmp/headrace.deb

# A container must listen beyond its own loopback, so publish its ports with care.
ENV HEADRACE_LISTEN=0.0.0.0:7411 \
    HEADRACE_HTTP=0.0.0.0:9411 \
    HEADRACE_ALLOW_PLAINTEXT=true \
    HEADRACE_STATE=/var/lib/headrace \
    HEADRACE_ROOTS=/data
USER 10001:10001
WORKDIR /data
VOLUME /var/lib/headrace
EXPOSE 7411 9411
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s CMD ["headrace", "health"]
ENTRYPOINT ["headrace"]
CMD ["serve"]
