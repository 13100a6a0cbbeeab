# The image for the pods of "hotline load --pods". It has no Go toolchain, so it cannot build or profile packages.
FROM --platform=$BUILDPLATFORM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X github.com/hotline/hotline/internal/cli.version=$VERSION" -o /hotline ./cmd/hotline

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /hotline /hotline
USER 65532:65532
ENTRYPOINT ["/hotline"]
