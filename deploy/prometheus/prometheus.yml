global:
  scrape_interval: 5s # many jobs take only seconds
  evaluation_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  - job_name: headrace # HeadraceDown goes by this name
    static_configs:
      - targets: ["headrace:9411"] # each daemon's `http` address
