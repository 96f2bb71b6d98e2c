# Cheng (2019). config/full.yaml has the published run counts.
talk:
  power: {runs: 400, n_resamples: 99}
  witness: {runs: 40}
  moments: {runs: 3000}
  regimes: {runs: 2000}
  classifier: {replicas: 40, runs: 400, n_resamples: 99}
  level: {runs: 400, n_resamples: 99}
