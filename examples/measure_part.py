"""Measure a part's angle and length from noisy edge points, some of them on a speck of dirt."""

import numpy as np

from eigenpca.geometry import principal_axes

# The edge of an oval part, 100 long and 20 wide, that lies at 27 degrees.
rng = np.random.default_rng(0)
around = np.linspace(0, 2 * np.pi, 400, endpoint=False)
edge = (50 * np.cos(around) + 10j * np.sin(around)) * np.exp(1j * np.radians(27))
points = np.column_stack([edge.real, edge.imag]) + rng.normal([320, 240], 0.3, (400, 2))
dirt = rng.normal([310, 300], 1.5, (12, 2))
points = np.vstack([points, dirt])

part = principal_axes(points, robust="trim")

print(f"angle    {part.angle:.1f} +/- {part.angle_error:.1f} degrees ({part.reliability})")
print(f"length   {part.span_minmax:.1f}")
print(f"width    {part.extents[1]:.1f}")
print(f"outliers {np.count_nonzero(~part.inliers)}")
