"""A power grid whose buses must hold the frequency, under load steps, renewables and line trips."""
