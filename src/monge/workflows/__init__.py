"""What the commands other than `analyze` compute. They return data."""
