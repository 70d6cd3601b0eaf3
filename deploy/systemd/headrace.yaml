# Headrace's settings under systemd. A commented line shows an example, not the default.

# The JSON-RPC socket, which needs a token. Beyond loopback, it needs TLS too.
listen: 127.0.0.1:7411
# tls_certificate: /etc/headrace/certificate.pem
# tls_key: /etc/headrace/key.pem
# /metrics, /healthz and /readyz, which need no token.
http: 127.0.0.1:9411
# Holds the queue and the tokens.
state: /var/lib/headrace

# Jobs can reach only these folders. To write in one, the unit's ReadWritePaths must list it too.
roots:
  - /srv/headrace

# `auto` takes the CPU where it finds no GPU. `cuda` refuses to start instead.
device: auto

# Hard caps. The device's is by default 80% of what is free at the start.
# device_memory: 16GiB
# host_memory: 8GiB

# Temporaries go beside a job's output, unless this is set. List it under ReadWritePaths.
# scratch: /mnt/fast/headrace

# log_level: debug
