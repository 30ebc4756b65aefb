"""Entropy and divergences of discrete distributions."""

from statkern.information.measures import cross_entropy, entropy, js_divergence, kl_divergence

__all__ = ["cross_entropy", "entropy", "js_divergence", "kl_divergence"]
