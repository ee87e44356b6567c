FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION
ENV CGO_ENABLED=0 GOARCH=$TARGETARCH
RUN go build -trimpath -ldflags "-s -w -X latlng/internal/version.release=$VERSION" -o /image/usr/local/bin/ ./cmd/... \
	&& packaging/licenses >/image/THIRD-PARTY-LICENSES \
	&& cp LICENSE /image/ \
	&& mkdir -p /volume/data /volume/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /image/ /
COPY --from=build --chown=65532:65532 /volume/ /
USER 65532:65532
# A published port does not reach the container's loopback, so both listen everywhere. protected_mode
# stays on: the server will not start without a credential, such as LATLNG_REQUIREPASS.
ENV PATH=/usr/local/bin LATLNG_DIR=/data LATLNG_LISTEN=:9851 LATLNG_ADMIN_LISTEN=:9852
VOLUME /data
EXPOSE 9851 9852
ENTRYPOINT ["latlng-server"]
