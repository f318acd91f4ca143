# Untried: this file has not been built. The image has no PostgreSQL, so give it COUNTERSIGN_DATABASE_URL.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /out/countersign ./cmd/countersign && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/countersign /usr/local/bin/countersign
COPY --from=build --chown=nonroot:nonroot /out/data /data
ENV COUNTERSIGN_LISTEN=:8081 COUNTERSIGN_DATA_DIR=/data COUNTERSIGN_LOG_FORMAT=json
VOLUME /data
EXPOSE 8081
ENTRYPOINT ["countersign"]
CMD ["serve"]
