# The sweeps whose answers docs/sweeps.md gives. Run them with: make CONFIG=config/sweeps.yaml
sweeps:
  exponent:
    about: Simulated data. How many neighbours should vote? A resample of n rows uses k = n^exponent.
    method: paper
    grid:
      exponent: [0.33, 0.4, 0.5, 0.6, 0.67, 0.75, 0.85]
      data: [mixtures, crenels]
    replicates: 20
    plot: [discrepancy_rmse, jsd_error, n_clusters]

  resamples:
    about: Simulated data. How many runs of the multiplexer, B, are enough? x has 2,000 rows.
    method: paper
    grid:
      resamples: [1, 3, 10, 30, 100]
      n_y: [2000, 400]
      data: [mixtures, crenels]
    replicates: 20
    plot: [discrepancy_rmse, n_clusters]

  graph:
    about: Simulated mixtures and crenels, and real MNIST digits. How many neighbours does the landscape's graph need?
    method: paper
    grid:
      graph_k: [3, 6, 10, 15, 30, 60]
      data: [mixtures, crenels, digits]
    replicates: 12
    plot: [n_clusters]

  thresholds:
    about: Simulated mixtures and crenels, and real MNIST digits. How do the clusters depend on the two thresholds?
    method: paper
    grid:
      rho: [0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5]
      delta_max: [0.05, 0.1, 0.24, 0.4]
      data: [mixtures, crenels, digits]
    replicates: 12
    plot: [n_clusters]

  mixsim:
    about: Simulated MixSim mixtures. How far are compare's bound and the paper's estimate from the true divergence?
    data: mixsim
    method: compare
    settings: {n_x: 1000, n_y: 1000, n_resamples: 99}
    grid:
      dimension: [2, 4, 8, 16]
      mean_overlap: [0.01, 0.1, 0.3]
    replicates: 8
    plot: [true_jsd, jsd_error, jsd_knn_error]

  references:
    about: Simulated data. How many reference points do the anisotropic kernels need?
    settings: {delta: 0.012, n_resamples: 99}
    grid:
      references: [3, 10, 30, 100, 300]
      method: [anisotropic, spectral]
      data: [arc, needles]
    replicates: 200
    plot: [rejected]

  bandwidth:
    about: Simulated data. How does the Gaussian MMD's power depend on its bandwidth? With delta = 0 nothing differs.
    method: gaussian
    settings: {n_resamples: 99}
    grid:
      bandwidth: [0.005, 0.01, 0.02, 0.05, 0.1, 0.3, 1]
      delta: [0, 0.012, 0.02]
      data: [arc, needles]
    replicates: 200
    plot: [rejected]
