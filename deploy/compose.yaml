# Headrace on this host's GPUs, watched by Prometheus and Grafana. See docs/containers.md.
name: headrace

services:
  headrace:
    build: ..
    image: headrace
    environment:
      HEADRACE_DEVICE: cuda:all
      HEADRACE_ROOTS: ${DATA:?name the folder of your arrays, by its absolute path}
    volumes:
      - state:/var/lib/headrace
      # Clients send absolute paths, so the data has the same path inside.
      - type: bind
        source: ${DATA}
        target: ${DATA}
    ports:
      - 127.0.0.1:7411:7411
      - 127.0.0.1:9411:9411
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 15s
    restart: unless-stopped

  prometheus:
    image: docker.io/prom/prometheus:v3.5.0
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports:
      - 127.0.0.1:9090:9090
    restart: unless-stopped

  grafana:
    image: docker.io/grafana/grafana:12.1.0
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports:
      - 127.0.0.1:3000:3000
    depends_on: [prometheus]
    restart: unless-stopped

volumes:
  state:
  prometheus:
  grafana:
