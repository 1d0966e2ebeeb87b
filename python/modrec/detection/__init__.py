"""Finds transmissions in a stream: spectrograms, the noise floor, the gate and the learned detector."""
