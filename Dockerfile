# One image with amp-gateway (the entry point), ampgw and amp-sim.

FROM debian:12-slim AS build
WORKDIR /src
COPY scripts/packages.txt scripts/
RUN apt-get update \
    && xargs -a scripts/packages.txt apt-get install -y --no-install-recommends
COPY . .
RUN cmake -S . -B build -G Ninja -DBUILD_TESTING=OFF \
    && cmake --build build \
    && cpack --config build/CPackConfig.cmake -B build

FROM debian:12-slim
# Copied, since a mount needs BuildKit, which Debian 12's Docker does not use by default.
COPY --from=build /src/build/amp-gateway_*.deb /tmp/
# The package knows which libraries it needs.
RUN apt-get update \
    && apt-get install -y --no-install-recommends /tmp/amp-gateway_*.deb \
    && rm -rf /var/lib/apt/lists/* /tmp/amp-gateway_*.deb
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
EXPOSE 1620 1621
ENTRYPOINT ["amp-gateway"]
# Mount your own file there: the package's listens on the container's loopback only.
CMD ["--config", "/etc/amp-gateway/gateway.toml"]
