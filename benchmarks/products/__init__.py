"""Matmul and convolution beside the libraries that specialise in them."""
