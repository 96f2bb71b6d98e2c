# config/README.md explains each key. A file given with --configfile is merged over this one.
parts: [paper, talk, cohort, mri]
seed: 0
seeds: 10

# Cazals and Lhéritier (2015). The paper gives neither rho nor, but for the mixtures, delta_max.
paper:
  estimator:
    exponent: 0.6666666666666666  # k = n^(2/3)
    resamples: 10
  mmd:
    n_resamples: 999
  models:
    crenels:
      data: {n_x: 2000, n_y: 2000, angles: [-15, 15], crenels: [[-4, -2], [9, 10]], crenel_share: 0.3}
      graph_k: 30
      delta_max: [0.1]
      rho: 0.1
    mixtures:
      data: {n_x: 2000, n_y: 2000}
      graph_k: 6
      delta_max: [0.1, 0.24]
      rho: 0.1
    mixsim:
      data: {n_x: 2000, n_y: 2000, components: 4, dimension: 2, mean_overlap: 0.1, max_overlap: 0.2, eccentricity: 0.9}
      graph_k: 6
      delta_max: [0.1]
      rho: 0.1
    digits:
      data: {digits: [3, 6, 8], counts_x: [100, 500, 1000], counts_y: [1000, 500, 100]}
      graph_k: 30
      delta_max: [0.1]
      rho: 0.2
  scenes:
    simulated:
      data: {size: 150}
      compare: {block: 2, exponent: 0.3333333333333333, resamples: 10, match_brightness: false, batch: 250000}

# Cheng (2019). config/full.yaml has the published run counts.
talk:
  power: {runs: 250, n_resamples: 99}
  witness: {runs: 40}
  geometry: {runs: 5}
  moments: {runs: 3000}
  regimes: {runs: 2000}
  classifier: {replicas: 20, runs: 400, n_resamples: 99}
  level: {runs: 200, n_resamples: 99}

# Diffusion MRI. The talk gives only the step and the number of subjects; docs/claims/mri.md explains the rest.
mri:
  compare: {step: 5, alpha: 0.05, n_resamples: 9999}
  cohort: {subjects: 5, radius: 16, elongation_factor: 0.25, trace_factor: 1.3}
  phantom: {size: 64}
  level: {cohorts: 200, size: 24}

# Flow cytometry. The talk gives no settings, so these are ours; docs/cohorts.md explains them.
cohort:
  subjects_per_job: 1
  simulated: {healthy: 10, affected: 10, cells: 10000, markers: 7, blast_share: 0.2}
  checks:
    alike: {runs: 100, subjects: 6, cells: 200, variation: 2}
    odd_subject: {runs: 40, subjects: 8, cells: 300}
    planted: {runs: 10, subjects: 10, cells: 1000, blast_share: 0.05}
    pairs: {runs: 5, subjects: 8, cells: 1000, blast_share: 0.3}
    rare_population: {runs: 6, subjects: 10, cells: 10000, blast_share: 0.005}
