# Three NATS servers and two latlng nodes on one machine, to try a cluster: see docs/cluster.md.
# NATS has no credential here, so its ports are not published.
name: latlng

x-nats: &nats
  image: nats:2.15
  command: [--config, /etc/nats.conf]
  configs: [{ source: nats, target: /etc/nats.conf }]
  restart: unless-stopped

x-latlng: &latlng
  build: ../..
  depends_on: [nats1, nats2, nats3]
  restart: unless-stopped
  stop_grace_period: 30s

x-settings: &settings
  LATLNG_STORAGE: jetstream
  LATLNG_NATS_URL: nats://nats1,nats://nats2,nats://nats3
  LATLNG_WEBHOOK_HOLD_MS: "86400000" # wait out a receiver that is down for up to a day
  LATLNG_REQUIREPASS: ${LATLNG_REQUIREPASS:?choose a password}

services:
  nats1: { <<: *nats, environment: { SERVER_NAME: nats1 }, volumes: ["nats1:/data"] }
  nats2: { <<: *nats, environment: { SERVER_NAME: nats2 }, volumes: ["nats2:/data"] }
  nats3: { <<: *nats, environment: { SERVER_NAME: nats3 }, volumes: ["nats3:/data"] }

  # Each node advertises the address at which clients on the host reach it. For clients that run in
  # this network, advertise latlng1:9851 and latlng2:9851.
  latlng1:
    <<: *latlng
    environment: { <<: *settings, LATLNG_CLUSTER_ADVERTISE_ADDR: "127.0.0.1:9851" }
    ports: ["127.0.0.1:9851:9851", "127.0.0.1:9852:9852"]
  latlng2:
    <<: *latlng
    environment: { <<: *settings, LATLNG_CLUSTER_ADVERTISE_ADDR: "127.0.0.1:9861" }
    ports: ["127.0.0.1:9861:9851", "127.0.0.1:9862:9852"]

configs:
  nats: { file: nats.conf }

volumes: { nats1: {}, nats2: {}, nats3: {} }
