# Headrace's settings under systemd. /usr/share/doc/headrace/configuration.md has every key.
# A commented line shows an example, not the default.

# --- After changing these: systemctl restart headrace

# The JSON-RPC socket, which needs a token. Beyond loopback, it needs TLS too.
listen: 127.0.0.1:7411
# tls_certificate: /etc/headrace/certificate.pem
# tls_key: /etc/headrace/key.pem

# /metrics, /healthz and /readyz, which need no token, and the status page, which does.
http: 127.0.0.1:9411

# Holds the queue and the tokens.
state: /var/lib/headrace
# The administrator's token, in place of the one that the first start makes there.
# token_file: /etc/headrace/token

# Jobs can reach only these folders. To write in one, the unit's ReadWritePaths must list it too.
roots:
  - /srv/headrace

# `auto` takes the CPU where it finds no GPU. `cuda`, or `cuda:all`, refuses to start instead.
device: auto

# Hard caps. The device's is by default 80% of what is free at the start.
# device_memory: 16GiB
# host_memory: 8GiB

# Temporaries go beside a job's output, unless this is set. List it under ReadWritePaths.
# scratch: /mnt/fast/headrace

# --- After changing these: systemctl reload headrace

# log_level: debug
# log_format: json

# How long a job is remembered after it has ended.
# history: 30d

# An idle worker exits after this time, which gives the GPU's memory back.
# worker_idle_timeout: 1m
