"""The benchmark's driver. docs/benchmark.md is the manual, and cli.py the entry point.

    What to run    options, suites, headline, families, peers, plan
    Running it     runner, launch, osu, progress, demo
    The report     analysis, tables, plots
    Shared by all  model, units

A new case needs an entry in one of program/'s lists and a point in suites.py. A new metric needs
its unit in model.py.
"""
