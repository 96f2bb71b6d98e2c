"""What the choices that are made without the outcome share. Rows are shuffled, so the first are a random sample."""

#: For correlations, principal axes and the centres of patches.
FIT_ROWS = 4000
#: For a column's quantiles, which must reach far into its tails.
QUANTILE_ROWS = 200_000
#: Added to the diagonal of a matrix of correlations or kernel values, so that inverting it does not magnify noise.
RIDGE = 0.01
