# Untried: this file has not been run.
#   POSTGRES_PASSWORD=... docker compose up
# The log has the first administrator's sign-in link.
services:
  database:
    image: postgres:17
    environment:
      POSTGRES_USER: countersign
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, countersign]
      interval: 2s
      retries: 30
  countersign:
    build: .
    depends_on:
      database: {condition: service_healthy}
    environment:
      COUNTERSIGN_DATABASE_URL: postgres://countersign@database/countersign
      PGPASSWORD: ${POSTGRES_PASSWORD}
      COUNTERSIGN_PUBLIC_URL: http://localhost:8081
    ports: ["127.0.0.1:8081:8081"]
    volumes: [data:/data]
    stop_grace_period: 20s
volumes:
  database:
  data:
