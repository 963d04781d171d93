"""`cinn.vmap`, alone and with `cinn.grad`, beside JAX."""
