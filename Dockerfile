# Any Debian 12 image will do. It only builds: the result starts from scratch.
ARG BASE=docker.io/library/debian:bookworm-slim

# This stage runs on the builder's own architecture, and cross-compiles if the target's differs.
FROM --platform=$BUILDPLATFORM $BASE AS build
ARG TARGETARCH
WORKDIR /berth
RUN apt-get -qq update && DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends ca-certificates
COPY deploy/install-dependencies deploy/
COPY deploy/package/sysroot deploy/package/
RUN if [ "$TARGETARCH" = "$(dpkg --print-architecture)" ]; then \
      deploy/install-dependencies build && ln -s / /sysroot; \
    else \
      deploy/install-dependencies cross "$TARGETARCH" /sysroot; \
    fi
COPY . .
RUN if [ "$TARGETARCH" != "$(dpkg --print-architecture)" ]; then \
      set -- --toolchain deploy/package/cross.cmake -DBERTH_ARCHITECTURE="$TARGETARCH" -DCMAKE_SYSROOT=/sysroot; \
    fi \
    && cmake -B build -DCMAKE_EXE_LINKER_FLAGS=-Wl,--strip-debug "$@" \
    && cmake --build build --target berth --parallel "$(nproc)" \
    && deploy/package/image-root build/berth /sysroot /image

FROM scratch
ARG VERSION=0.2.0
ARG REVISION
LABEL org.opencontainers.image.title="Berth" \
      org.opencontainers.image.description="A secondary scheduler for Kubernetes" \
      org.opencontainers.image.version="$VERSION" \
      org.opencontainers.image.revision="$REVISION"
COPY --from=build /image /
# A number, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
EXPOSE 10259
ENTRYPOINT ["/usr/bin/berth"]
