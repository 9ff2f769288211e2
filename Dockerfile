# The hub. See docs/hub.md; a gate belongs on the machine that holds the messages.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /out/whogoes ./cmd/whogoes && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /usr/local/go/lib/time/zoneinfo.zip /zoneinfo.zip
COPY --from=build /out/whogoes /usr/local/bin/whogoes
COPY --from=build --chown=65532:65532 /out/data /data
# SQLite sorts a long list in a temporary file, and this image has no /tmp.
ENV PATH=/usr/local/bin ZONEINFO=/zoneinfo.zip WHOGOES_HOME=/data TMPDIR=/data
USER 65532:65532
VOLUME /data
EXPOSE 8788
# It needs WHOGOES_HUB_URL, the address at which phones and gates reach it.
ENTRYPOINT ["whogoes"]
CMD ["hub", "serve", "--bind", "0.0.0.0"]
