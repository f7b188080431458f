FROM --platform=$BUILDPLATFORM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=devel
# Loopback is of no use in a container. Without a login, serve still needs --allow-anonymous.
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
      -ldflags "-s -w -X main.version=$VERSION -X main.defaultListen=0.0.0.0:8081" \
      -o /out/schemalog ./cmd/schemalog \
 && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/schemalog /usr/local/bin/schemalog
COPY --from=build --chown=1000:1000 /out/data /var/lib/schemalog
# The user of Confluent's image, so that mounted secrets stay readable.
USER 1000:1000
WORKDIR /var/lib/schemalog
EXPOSE 8081
ENTRYPOINT ["/usr/local/bin/schemalog"]
CMD ["serve"]
