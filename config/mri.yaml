# Diffusion MRI. The talk gives only the step and the number of subjects; docs/claims/mri.md explains the rest.
mri:
  compare: {step: 5, alpha: 0.05, n_resamples: 9999}
  cohort: {subjects: 5, radius: 16, elongation_factor: 0.25, trace_factor: 1.3}
  phantom: {size: 64}
  level: {cohorts: 200, size: 24}
