"""Kernels between points, and the reference sets and covariance fields that shape them."""
