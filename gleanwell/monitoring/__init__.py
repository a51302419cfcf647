"""What an operator watches: requests, `/metrics` and `gleanwell doctor`."""
