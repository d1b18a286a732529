"""Chart algorithms: arrays in, arrays out.

The root is 0, scores are `[head, dependent]`, logs are natural, and a forbidden part scores -inf.
"""
