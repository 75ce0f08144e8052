"""Networks as shaders, and the hosts that run them."""
