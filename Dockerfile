# One static binary in an empty image. See docs/container.md.

ARG BUILDER=docker.io/library/rust:1.95-slim-bookworm

FROM ${BUILDER} AS build
ARG OPT_LEVEL=3
# Linked statically, getrandom would otherwise need /dev/urandom.
ENV CARGO_PROFILE_RELEASE_OPT_LEVEL=${OPT_LEVEL} \
    CARGO_PROFILE_RELEASE_STRIP=symbols \
    RUSTFLAGS='-C target-feature=+crt-static --cfg getrandom_backend="linux_getrandom"'
WORKDIR /source
COPY . .
# Naming the target keeps the static flag away from procedural macros, which must be dynamic libraries.
RUN target="$(rustc --print host-tuple)" \
    && cargo build --release --locked --package kubefake-cli --target "$target" \
    && install -D "target/$target/release/kubefake" /image/bin/kubefake \
    && mkdir /image/fixtures \
    && rm -r target

FROM scratch
LABEL org.opencontainers.image.title="kubefake" \
      org.opencontainers.image.description="An in-memory Kubernetes API server for tests" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /image/ /
USER 65532:65532
# /dev/shm is the one place that stays writable when the file system is read-only.
ENV PATH=/bin \
    KUBEFAKE_LISTEN=0.0.0.0:6443 \
    KUBEFAKE_KUBECONFIG=/dev/shm/kubefake.kubeconfig \
    KUBEFAKE_LOAD=/fixtures
EXPOSE 6443
HEALTHCHECK --interval=2s --timeout=2s --start-period=30s CMD ["kubefake", "health"]
ENTRYPOINT ["kubefake"]
CMD ["serve"]
