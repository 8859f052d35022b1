"""Figures and pages. They read only the run folder."""
