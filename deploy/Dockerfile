# One image holds all five programs. A container picks one with its command.

ARG BUILD_IMAGE=rust:1.95-slim-bookworm
ARG RUNTIME_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY . .
# Only the programs are kept, so that the cached layer is small.
RUN cargo build --release --locked --workspace \
    && mkdir /programs \
    && cd target/release \
    && cp region-gateway game-server matchmaker muster loadgen /programs \
    && rm -rf /src/target

FROM ${RUNTIME_IMAGE}
# A new volume takes the owner of the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --no-create-home muster \
    && install -d -m 700 -o muster -g muster /var/lib/muster /var/lib/muster-cluster
COPY --from=build /programs/ /usr/local/bin/
USER 10001:10001
ENV MUSTER_DATA_DIR=/var/lib/muster
CMD ["muster", "--help"]
