# What .ci/slurm runs, through Slurm and locally. A sweep in one batch has several threads.
sweeps:
  methods:
    data: mixtures
    settings: {n_x: 300, n_y: 300}
    grid:
      method: [paper, gaussian]
      delta_max: [0.1, 0.2]
    replicates: 4
    batches: 2
  threads:
    data: mixtures
    method: paper
    grid:
      exponent: [0.5, 0.6]
    replicates: 2
    batches: 1
