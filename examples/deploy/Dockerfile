# From the root of a clone: docker build -f examples/deploy/Dockerfile -t heddle .
FROM node:22-bookworm-slim AS build
WORKDIR /src
COPY . .
RUN npx -y deno@2.9.6 task install --prefix /opt/heddle

FROM debian:bookworm-slim
COPY --from=build /opt/heddle /opt/heddle
RUN useradd --uid 10001 --home-dir /var/lib/heddle heddle && install -d -o heddle -g heddle -m 700 /var/lib/heddle
ENV PATH=/opt/heddle/bin:$PATH HEDDLE_HOME=/var/lib/heddle
USER 10001
WORKDIR /var/lib/heddle
VOLUME /var/lib/heddle
ENTRYPOINT ["heddle"]
# The sidecar listens on loopback alone, so agents join its network: one pod, or --network container:NAME.
CMD ["gate", "serve", "--bind", "127.0.0.1:9782"]
