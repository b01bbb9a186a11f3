"""What every request passes through: access, bodies, replies, errors and metrics."""
