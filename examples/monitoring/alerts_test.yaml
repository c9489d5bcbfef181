# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'leader_election_master_status{name="bulkhead-controller", pod="a"}', values: 1x10 0x30}
      - {series: 'leader_election_master_status{name="bulkhead-controller", pod="b"}', values: 0x10 1x9 0x20}
      - {series: 'bulkhead_profile_enforced{profile="ours"}', values: 0x4 1x5 0x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: BulkheadHasNoLeader} # another took over
      - eval_time: 30m
        alertname: BulkheadHasNoLeader
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No controller is acting. The rules hold and new namespaces stay closed.}
      - {eval_time: 20m, alertname: BulkheadProfileNotEnforced} # a rollout is no outage
      - eval_time: 30m
        alertname: BulkheadProfileNotEnforced
        exp_alerts:
          - exp_labels: {severity: critical, profile: ours}
            exp_annotations: {summary: ours does not hold everywhere. Run bulkhead status.}
