"""Ways to run the network. `protocol` says what each provides, and `placement` lists them."""
