global:
  scrape_interval: 15s
  evaluation_interval: 30s

rule_files: [rules.yaml]

# Compose's DNS gives one address for each replica of a service.
scrape_configs:
  - job_name: worker
    dns_sd_configs:
      - {names: [worker], type: A, port: 9108, refresh_interval: 15s}
  - job_name: dashboard
    dns_sd_configs:
      - {names: [dashboard], type: A, port: 8050, refresh_interval: 15s}
  - job_name: triton
    dns_sd_configs:
      - {names: [triton], type: A, port: 8002, refresh_interval: 15s}
