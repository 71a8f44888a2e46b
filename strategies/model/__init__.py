"""The analytic models: how many blocks are up (`supply`), and what a job does (`workloads`)."""
