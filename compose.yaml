# A hub of two replicas on PostgreSQL, behind Caddy, which gets its own certificate. See docs/hub.md.
name: whogoes

services:
  proxy:
    image: caddy:2
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    configs:
      - source: caddy
        target: /etc/caddy/Caddyfile
    volumes: ["certificates:/data"]
    networks: [front]

  hub:
    build: .
    restart: unless-stopped
    command: [hub, serve, --bind, 0.0.0.0, --trusted-proxy, 172.29.88.0/24, --sign-up, "${SIGN_UP:-closed}"]
    environment:
      WHOGOES_HUB_URL: https://${HUB_NAME:?put the name of the hub in .env, as HUB_NAME=hub.example.com}
      WHOGOES_DATABASE: postgres://whogoes@database/whogoes
      PGPASSWORD: ${DATABASE_PASSWORD:?put a long random DATABASE_PASSWORD in .env}
    read_only: true
    cap_drop: [ALL]
    deploy:
      replicas: 2
    depends_on:
      database:
        condition: service_healthy
    networks: [front, back]

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: whogoes
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, whogoes]
      interval: 2s
      retries: 30
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [back]

configs:
  caddy:
    content: |
      ${HUB_NAME} {
        reverse_proxy {
          dynamic a hub 8788 {
            refresh 5s
          }
          lb_try_duration 5s
        }
      }

networks:
  front:
    ipam:
      config:
        - subnet: 172.29.88.0/24
  back:
    internal: true

volumes:
  certificates:
  database:
