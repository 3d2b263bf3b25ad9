"""The benchmark's driver: plans jobs, launches them, and turns samples into tables and plots."""
