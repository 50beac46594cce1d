"""Studies that measure which language models break which period's ciphers.

`settings` describes a study, `split` and `preparation` build its models and ciphers, `attacks` runs
them, `store` keeps the results, and `scores`, `findings` and `report` evaluate them. `runner` joins
these steps.
"""
