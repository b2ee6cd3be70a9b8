# Any image with Rust, a C compiler and a static C library will do.
ARG BUILDER=rust:1.95-bookworm

# This stage runs on the target platform, so the compiler's own target is the right one.
FROM ${BUILDER} AS build
WORKDIR /src
COPY . .
# Cargo goes by file times, which a cached COPY can leave older than the cached build: hence touch.
# Naming the target keeps crt-static away from procedural macros, which cannot be static.
RUN --mount=type=cache,id=usher-target,target=/src/target,sharing=locked \
    touch src/lib.rs src/main.rs \
    && target=$(rustc --print host-tuple) \
    && RUSTFLAGS="-C target-feature=+crt-static" \
       cargo build --release --locked --bin usher --target "$target" \
    && cp "target/$target/release/usher" /usher

FROM scratch
COPY --from=build /usher /usher
# Numeric, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/usher"]
