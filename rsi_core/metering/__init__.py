"""What a model call can cost before it is made, and what it did cost afterwards."""
