import numpy as np

normal_logpdf: np.ufunc
normal_pdf: np.ufunc
standard_score: np.ufunc
beta_logpdf: np.ufunc
gamma_logpdf: np.ufunc
binomial_logpmf: np.ufunc
digamma_gap: np.ufunc
inverse_digamma_gap: np.ufunc
beta_binomial_logpmf: np.ufunc
beta_binomial_log_tail: np.ufunc
beta_binomial_entropy: np.ufunc
binomial_entropy: np.ufunc
poisson_cross_entropy: np.ufunc
sequence_log_evidence: np.ufunc
unit_gamma_entropy: np.ufunc
beta_entropy: np.ufunc
shortest_split: np.ufunc
