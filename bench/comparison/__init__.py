"""pinnfleet beside JAX and PyTorch. Run it through bench/compare."""
