"""Which notation each critic of form reads. Apart from the notations, which are slow to import."""

CRITICS = {"equation-steps": "equations", "rule-steps": "rules", "norm-steps": "norms"}
